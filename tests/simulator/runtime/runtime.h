/* The stand-in runtime's link to the driver, made as NVIDIA's runtime makes it: `dlopen`, one
 * `dlsym`, then a look-up of each entry point by name, version and default stream. */
#pragma once

#include <cudaProfilerTypedefs.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>

#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit, 2000)                                                                                \
    X(cuDriverGetVersion, 2020)                                                                    \
    X(cuGetErrorString, 6000)                                                                      \
    X(cuDeviceGetCount, 2000)                                                                      \
    X(cuDeviceGetName, 2000)                                                                       \
    X(cuDeviceGetAttribute, 2000)                                                                  \
    X(cuDeviceTotalMem, 3020)                                                                      \
    X(cuDevicePrimaryCtxRetain, 7000)                                                              \
    X(cuCtxSetCurrent, 4000)                                                                       \
    X(cuCtxSynchronize, 2000)                                                                      \
    X(cuLibraryLoadData, 12000)                                                                    \
    X(cuLibraryGetKernel, 12000)                                                                   \
    X(cuLibraryUnload, 12000)                                                                      \
    X(cuLaunchKernel, 4000)                                                                        \
    X(cuLaunchHostFunc, 10000)                                                                     \
    X(cuMemAlloc, 3020)                                                                            \
    X(cuMemAllocManaged, 6000)                                                                     \
    X(cuMemHostAlloc, 2020)                                                                        \
    X(cuMemAllocAsync, 11020)                                                                      \
    X(cuMemFree, 3020)                                                                             \
    X(cuMemFreeHost, 2000)                                                                         \
    X(cuMemFreeAsync, 11020)                                                                       \
    X(cuMemcpy, 4000)                                                                              \
    X(cuMemcpyHtoD, 3020)                                                                          \
    X(cuMemcpyDtoH, 3020)                                                                          \
    X(cuMemcpyDtoD, 3020)                                                                          \
    X(cuMemcpyAsync, 4000)                                                                         \
    X(cuMemcpyHtoDAsync, 3020)                                                                     \
    X(cuMemcpyDtoHAsync, 3020)                                                                     \
    X(cuMemcpyDtoDAsync, 3020)                                                                     \
    X(cuMemsetD8, 3020)                                                                            \
    X(cuMemsetD8Async, 3020)                                                                       \
    X(cuStreamCreate, 2000)                                                                        \
    X(cuStreamDestroy, 4000)                                                                       \
    X(cuStreamSynchronize, 2000)                                                                   \
    X(cuStreamWaitEvent, 3020)                                                                     \
    X(cuStreamBeginCapture, 10010)                                                                 \
    X(cuStreamEndCapture, 10000)                                                                   \
    X(cuEventCreate, 2000)                                                                         \
    X(cuEventDestroy, 4000)                                                                        \
    X(cuEventRecord, 2000)                                                                         \
    X(cuEventQuery, 2000)                                                                          \
    X(cuEventSynchronize, 2000)                                                                    \
    X(cuEventElapsedTime, 12080)                                                                   \
    X(cuGraphInstantiateWithFlags, 11040)                                                          \
    X(cuGraphLaunch, 10000)                                                                        \
    X(cuGraphDestroy, 10000)                                                                       \
    X(cuGraphExecDestroy, 10000)                                                                   \
    X(cuProfilerStart, 4000)                                                                       \
    X(cuProfilerStop, 4000)

struct driver {
#define DECLARE(name, version) PFN_##name##_v##version name;
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
};

enum default_stream { LEGACY, PER_THREAD };

extern struct driver drivers[2]; /* By default stream. */

/* Opens the driver and, if it is wanted, makes the thread's device current. */
CUresult runtime_start(bool wants_context);

/* Keeps a failure as the thread's last error. The codes that arise here are the same in both. */
cudaError_t runtime_finish(CUresult result);

/* Defines a runtime call, which returns the last argument: an expression that may use `driver`. */
#define CALL_FOR(default_stream, wants_context, name, parameters, ...)                             \
    cudaError_t name parameters {                                                                  \
        const struct driver *driver __attribute__((unused)) = &drivers[default_stream];            \
        return runtime_finish(runtime_start(wants_context) ?: (__VA_ARGS__));                      \
    }
#define CALL(...) CALL_FOR(LEGACY, true, __VA_ARGS__)
#define CALL_TWINS(suffix, name, ...)                                                              \
    CALL(name, __VA_ARGS__)                                                                        \
    CALL_FOR(PER_THREAD, true, name##suffix, __VA_ARGS__)
