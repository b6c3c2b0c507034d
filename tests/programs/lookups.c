/* Odd but legal uses of the resolver, and wrong arguments. Each answer is printed. */
#include "tests/programs/program.h"

#include <dlfcn.h>

#define SHOW(call) printf("%s = %d\n", #call, (int)(call))

static void ask(__typeof__(cuGetProcAddress) *resolve, const char *name, int version) {
    void *found = &found;
    CUdriverProcAddressQueryResult status = 99;
    CUresult result = resolve(name, &found, version, 0, &status);
    printf("'%s' at %d: result %d, status %d, %s\n", name, version, result, status,
           !found            ? "null"
           : found == &found ? "untouched"
                             : "found");
}

static void resolver(void) {
    __typeof__(cuGetProcAddress) *resolve =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    CUresult (*old_resolve)(const char *, void **, int, cuuint64_t);
    __typeof__(cuLaunchKernel) *launch_kernel;
    CHECK(resolve("cuGetProcAddress", (void **)&resolve, 12000, 0, NULL));
    CHECK(resolve("cuGetProcAddress", (void **)&old_resolve, 11030, 0, NULL));
    ask(resolve, "", 0);
    ask(resolve, "cuNoSuchCall", 13000);
    ask(resolve, "cuLaunchKernel", 99000);
    ask(resolve, "cuLaunchKernelEx", 11000);
    SHOW(resolve(NULL, (void **)&launch_kernel, 13000, 0, NULL));
    SHOW(resolve("cuLaunchKernel", NULL, 13000, 0, NULL));
    CHECK(old_resolve("cuLaunchKernel", (void **)&launch_kernel, 11030, 0));
    SHOW(launch_kernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    start(0);
    CHECK(launch_kernel(load_kernel("resolved"), 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
}

static void bad_operations(CUfunction kernel, void *nonsense) {
    CUdeviceptr device = device_memory(64);
    SHOW(cuLaunchKernelEx(NULL, kernel, NULL, NULL));
    SHOW(try_launch(NULL, NULL, 0));
    SHOW(try_launch(nonsense, NULL, 0));
    SHOW(try_launch(kernel, nonsense, 0));
    SHOW(cuLaunchKernel(kernel, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL));
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 2048, 1, 1, 0, NULL, NULL, NULL));
    SHOW(cuGraphLaunch(NULL, NULL));
    SHOW(cuGraphLaunch(nonsense, NULL));
    SHOW(cuMemcpy2D(NULL));
    SHOW(cuMemcpy2DAsync(NULL, NULL));
    SHOW(cuMemcpy3D(NULL));
    SHOW(cuMemcpy3DPeerAsync(NULL, NULL));
    SHOW(cuMemcpyBatchAsync(NULL, NULL, NULL, 3, NULL, NULL, 0, CU_STREAM_PER_THREAD));
    SHOW(cuMemcpy3DBatchAsync(3, NULL, 0, CU_STREAM_PER_THREAD));
    SHOW(cuMemcpyHtoD(device, NULL, 8));
    SHOW(cuMemcpyDtoD(device, device, 65));
    SHOW(cuMemcpyAtoD(device, nonsense, 0, 8));
    SHOW(cuMemsetD8(0, 0, 8));
}

static void bad_resources(void *nonsense) {
    CUmodule module;
    const void *table;
    SHOW(cuMemAlloc(NULL, 8));
    SHOW(cuMemAllocPitch(NULL, NULL, 8, 8, 4));
    SHOW(cuMemAllocHost(NULL, 8));
    SHOW(cuMemAllocAsync(NULL, 8, NULL));
    SHOW(cuMemCreate(NULL, 8, NULL, 0));
    SHOW(cuMemFree((CUdeviceptr)nonsense));
    SHOW(cuModuleLoadData(NULL, NULL));
    SHOW(cuModuleLoadData(&module, NULL));
    SHOW(cuModuleLoadData(&module, "not code"));
    SHOW(cuModuleLoad(&module, NULL));
    SHOW(cuModuleGetFunction(NULL, nonsense, NULL));
    SHOW(cuModuleUnload(nonsense));
    SHOW(cuLibraryGetKernel(NULL, NULL, NULL));
    SHOW(cuGraphInstantiate(NULL, nonsense, 0));
    SHOW(cuStreamCreate(NULL, 0));
    SHOW(cuStreamSynchronize(nonsense));
    SHOW(cuStreamDestroy(nonsense));
    SHOW(cuEventSynchronize(NULL));
    SHOW(cuCtxDestroy(nonsense));
    SHOW(cuDevicePrimaryCtxRetain(NULL, 0));
    SHOW(cuDevicePrimaryCtxRelease(99));
    SHOW(cuDevicePrimaryCtxReset(-1));
    SHOW(cuGetExportTable(&table, &(CUuuid){0}));
}

static void bad_arguments(void) {
    void *nonsense = (void *)0x1230;
    CHECK(cuInit(0));
    CUfunction kernel = load_library_kernel("good");
    SHOW(try_launch(kernel, NULL, 0)); /* There is no context yet. */
    start(0);
    bad_operations(kernel, nonsense);
    bad_resources(nonsense);
    launch(kernel, NULL, 0);
}

SCENARIOS(SCENARIO(resolver), SCENARIO(bad_arguments))
