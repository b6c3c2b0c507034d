/* What nvcc's host code calls: registering fat binaries and kernels, and `<<<>>>`. */
#include "support/map.h"
#include "support/memory.h"
#include "tests/simulator/runtime/runtime.h"

#include <pthread.h>
#include <stdlib.h>

struct binary {
    const void *wrapper;
    CUlibrary library; /* Loaded by the first launch. */
};

struct kernel {
    struct binary *binary;
    const char *name;
    CUkernel handle;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map kernels; /* By the address of the host stub. */
static __thread struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

struct binary *__cudaRegisterFatBinary(const void *wrapper) {
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->wrapper = wrapper;
    return binary;
}

/* Loading is lazy and device variables hold nothing, so these have nothing to do. */
void __cudaRegisterFatBinaryEnd(void) {
}

void __cudaRegisterVar(void) {
}

char __cudaInitModule(void) {
    return 1;
}

void __cudaUnregisterFatBinary(struct binary *binary) {
    if (binary->library)
        drivers->cuLibraryUnload(binary->library);
    free(binary);
}

/* Further arguments follow, which are not read. */
void __cudaRegisterFunction(struct binary *binary, const void *stub, const char *name) {
    pthread_mutex_lock(&lock);
    struct kernel *kernel =
        memory_check(map_put(&kernels, &stub, sizeof stub, sizeof *kernel, NULL));
    *kernel = (struct kernel){binary, name, NULL};
    pthread_mutex_unlock(&lock);
}

static struct kernel *find(const void *stub) {
    pthread_mutex_lock(&lock);
    struct kernel *kernel = map_get(&kernels, &stub, sizeof stub);
    pthread_mutex_unlock(&lock);
    return kernel;
}

cudaError_t __cudaGetKernel(struct kernel **out, const void *stub) {
    *out = find(stub);
    return *out ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
    configuration = (struct configuration){grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream) {
    *grid = configuration.grid;
    *block = configuration.block;
    *shared_bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

static CUresult load(struct kernel *kernel) {
    struct binary *binary = kernel->binary;
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!binary->library)
        result = drivers->cuLibraryLoadData(&binary->library, binary->wrapper, NULL, NULL, 0, NULL,
                                            NULL, 0);
    if (!result && !kernel->handle)
        result = drivers->cuLibraryGetKernel(&kernel->handle, binary->library, kernel->name);
    pthread_mutex_unlock(&lock);
    return result;
}

#define LAUNCH_PARAMETERS                                                                          \
    dim3 grid, dim3 block, void **arguments, size_t shared_bytes, cudaStream_t stream

static CUresult launch(const struct driver *driver, struct kernel *kernel, LAUNCH_PARAMETERS) {
    if (!kernel)
        return (CUresult)cudaErrorInvalidDeviceFunction;
    return load(kernel)
               ?: driver->cuLaunchKernel((CUfunction)kernel->handle, grid.x, grid.y, grid.z,
                                         block.x, block.y, block.z, (unsigned)shared_bytes, stream,
                                         arguments, NULL);
}

CALL_TWINS(_ptsz, __cudaLaunchKernel, (struct kernel * kernel, LAUNCH_PARAMETERS),
           launch(driver, kernel, grid, block, arguments, shared_bytes, stream))
CALL_TWINS(_ptsz, cudaLaunchKernel, (const void *stub, LAUNCH_PARAMETERS),
           launch(driver, find(stub), grid, block, arguments, shared_bytes, stream))
