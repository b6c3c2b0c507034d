/* Kernels and copies of unusual kinds, and programs that end in different ways. */
#include "tests/programs/program.h"

#include <dlfcn.h>

/* Each round's handles have the addresses of the last round's. */
static void reused_handles(void) {
    start(0);
    for (int round = 0; round < 3; round++) {
        char name[] = {'k', (char)('0' + round), '\0'}, *ptx = kernel_ptx(name);
        CUmodule module;
        CUfunction function;
        CHECK(cuModuleLoadData(&module, ptx));
        CHECK(cuModuleGetFunction(&function, module, name));
        launch(function, NULL, 10 * NS_PER_MS);
        CHECK(cuModuleUnload(module));
        free(ptx);

        CUlibrary library;
        CUkernel kernel;
        name[0] = 'l';
        ptx = kernel_ptx(name);
        CHECK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
        CHECK(cuLibraryGetKernel(&kernel, library, name));
        CHECK(cuKernelGetFunction(&function, kernel));
        launch((CUfunction)kernel, NULL, 0);
        launch(function, NULL, 0);
        CHECK(cuLibraryUnload(library));
        free(ptx);
    }
}

/* The same, but no call that returns a handle is given its name. */
static void enumerated_handles(void) {
    start(0);
    for (int round = 0; round < 3; round++) {
        char *ptx = kernel_ptx((char[]){'e', (char)('0' + round), '\0'});
        CUmodule module;
        CUlibrary library;
        CUfunction function;
        if (round < 2) {
            CHECK(cuModuleLoadData(&module, ptx));
            CHECK(cuModuleEnumerateFunctions(&function, 1, module));
        } else {
            CHECK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
            CHECK(cuLibraryEnumerateKernels((CUkernel *)&function, 1, library));
        }
        launch(function, NULL, 0);
        CHECK(round < 2 ? cuModuleUnload(module) : cuLibraryUnload(library));
        free(ptx);
    }
}

/* A module is loaded past every interposer, and another is unloaded between its launches. */
static void privately_loaded(void) {
    start(0);
    __typeof__(dlsym) *plain_dlsym = dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym");
    __typeof__(cuModuleLoadData) *load =
        plain_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuModuleLoadData");
    char *ptx = kernel_ptx("private");
    CUmodule module, other;
    CUfunction function;
    CHECK(load(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, "private"));
    launch(function, NULL, 0);
    CHECK(cuModuleLoadData(&other, ptx));
    CHECK(cuModuleUnload(other));
    launch(function, NULL, 0);
    free(ptx);
}

static void extremes(void) {
    start(0);
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(
        &module,
        ".version 8.0\n.visible .entry packed(.param .u32 a, .param .u64 b)\n{\nret;\n}\n"));
    CHECK(cuModuleGetFunction(&function, module, "packed"));
    uint64_t values[] = {7, 0x1122334455667788};
    size_t size = sizeof values;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, extra));

    warpsim_next_duration(NS_PER_MS);
    CHECK(
        cuLaunchKernel(load_kernel("vast"), INT32_MAX, 65535, 3, 1024, 1, 1, 0, NULL, NULL, NULL));
    static char name[5001];
    memset(name, 'n', sizeof name - 1);
    launch(load_kernel(name), NULL, 0);
}

static void unified_copies(void) {
    static char pageable[4096], registered[4096];
    start(1);
    CUdeviceptr peer = device_memory(4096), managed;
    start(0);
    CHECK(cuMemAllocManaged(&managed, 4096, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemHostRegister(registered, sizeof registered, 0));
    CUdeviceptr sides[] = {(CUdeviceptr)pageable,
                           (CUdeviceptr)registered,
                           (CUdeviceptr)pinned_memory(4096),
                           managed,
                           device_memory(4096),
                           peer};
    for (size_t from = 0; from < COUNT_OF(sides); from++)
        for (size_t to = 0; to < COUNT_OF(sides); to++) {
            CHECK(cuMemcpy(sides[to] + 2048, sides[from] + 8, 100 + from));
            CHECK(cuMemcpyAsync(sides[to] + 2048, sides[from] + 8, 200 + to, NULL));
        }
    CHECK(cuMemHostUnregister(registered));
    CHECK(cuMemcpy(sides[4], (CUdeviceptr)registered, 300));
}

static void exit_status(void) {
    start(0);
    launch(load_kernel("last"), NULL, NS_PER_MS);
    printf("to stdout, unflushed");
    fprintf(stderr, "to stderr\n");
    exit((int)strtol(arguments[0], NULL, 10));
}

static void pauses(void) {
    start(0);
    launch(load_kernel("before"), NULL, 0);
    meet_test();
    launch(load_kernel("after"), NULL, 0);
}

/* Prints the parameters of a kernel in the image file, as offset and size. */
static void parameters(void) {
    start(0);
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoad(&module, arguments[0]));
    CHECK(cuModuleGetFunction(&function, module, arguments[1]));
    for (size_t i = 0, offset, size; !cuFuncGetParamInfo(function, i, &offset, &size); i++)
        printf("%zu+%zu ", offset, size);
    int shared_bytes;
    CHECK(cuFuncGetAttribute(&shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    printf("shared %d\n", shared_bytes);
}

SCENARIOS(SCENARIO(reused_handles), SCENARIO(enumerated_handles), SCENARIO(privately_loaded),
          SCENARIO(extremes), SCENARIO(unified_copies), SCENARIO(exit_status), SCENARIO(pauses),
          SCENARIO(parameters))
