/* Another preload of the kind that GPU limiters are. It catches launches by all three routes,
 * forwards each to what came next in the chain, and prints how many it saw. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define LAUNCH_PARAMETERS                                                                          \
    CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,     \
        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,         \
        void **kernelParams, void **extra
#define FORWARD(next)                                                                              \
    (launches++, (next)(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,          \
                        sharedMemBytes, hStream, kernelParams, extra))

static int launches;
static __typeof__(cuLaunchKernel) *looked_up, *resolved;
static __typeof__(cuGetProcAddress) *next_resolver;

static void *next_dlsym(void *handle, const char *name) {
    __typeof__(dlsym) *libc =
        dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5") ?: dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
    void *volatile found = ((__typeof__(dlsym) *)libc(RTLD_NEXT, "dlsym"))(handle, name);
    return found; /* Not a tail call, so that RTLD_NEXT means after this library. */
}

CUresult cuLaunchKernel(LAUNCH_PARAMETERS) {
    return FORWARD((__typeof__(cuLaunchKernel) *)next_dlsym(RTLD_NEXT, "cuLaunchKernel"));
}

static CUresult launch_looked_up(LAUNCH_PARAMETERS) {
    return FORWARD(looked_up);
}

static CUresult launch_resolved(LAUNCH_PARAMETERS) {
    return FORWARD(resolved);
}

static CUresult resolve(const char *name, void **out, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status) {
    CUresult result = next_resolver(name, out, version, flags, status);
    if (!result && strcmp(name, "cuLaunchKernel") == 0) {
        resolved = *out;
        *out = launch_resolved;
    }
    return result;
}

void *dlsym(void *restrict handle, const char *restrict name) {
    void *found = next_dlsym(handle, name);
    if (!found || handle == RTLD_NEXT || handle == RTLD_DEFAULT)
        return found;
    if (strcmp(name, "cuLaunchKernel") == 0) {
        looked_up = found;
        return launch_looked_up;
    }
    if (strcmp(name, "cuGetProcAddress_v2") == 0) {
        next_resolver = found;
        return resolve;
    }
    return found;
}

__attribute__((destructor)) static void report(void) {
    printf("limited %d\n", launches);
}
