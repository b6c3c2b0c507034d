/* The least that timing with events can cost: a preload that records two around each launch, and
 * never reads them. For one thread, on the legacy stream. */
#include <cuda.h>
#include <dlfcn.h>
#include <stddef.h>

enum { EVENTS = 1024 };

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    static __typeof__(cuLaunchKernel) *launch;
    static CUevent events[EVENTS];
    static size_t used;
    if (!launch) {
        launch = dlsym(RTLD_NEXT, "cuLaunchKernel");
        for (int i = 0; i < EVENTS; i++)
            cuEventCreate(&events[i], CU_EVENT_DEFAULT);
    }
    cuEventRecord(events[used++ % EVENTS], hStream);
    CUresult result = launch(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                             sharedMemBytes, hStream, kernelParams, extra);
    cuEventRecord(events[used++ % EVENTS], hStream);
    return result;
}
