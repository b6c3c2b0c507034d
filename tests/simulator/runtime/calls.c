/* The runtime calls that become one driver call each. */
#include "tests/simulator/runtime/runtime.h"

#define ADDRESS(pointer) ((CUdeviceptr)(pointer))
#define COPY_PARAMETERS void *to, const void *from, size_t size, enum cudaMemcpyKind kind

/* `form` is empty or Async, and the further arguments are what that form adds. */
#define COPY(form, ...)                                                                            \
    kind == cudaMemcpyHostToDevice                                                                 \
        ? driver->cuMemcpyHtoD##form(ADDRESS(to), from, size, ##__VA_ARGS__)                       \
    : kind == cudaMemcpyDeviceToHost                                                               \
        ? driver->cuMemcpyDtoH##form(to, ADDRESS(from), size, ##__VA_ARGS__)                       \
    : kind == cudaMemcpyDeviceToDevice                                                             \
        ? driver->cuMemcpyDtoD##form(ADDRESS(to), ADDRESS(from), size, ##__VA_ARGS__)              \
        : driver->cuMemcpy##form(ADDRESS(to), ADDRESS(from), size, ##__VA_ARGS__)

CALL(cudaMalloc, (void **out, size_t size), driver->cuMemAlloc((CUdeviceptr *)out, size))
CALL(cudaMallocManaged, (void **out, size_t size, unsigned flags),
     driver->cuMemAllocManaged((CUdeviceptr *)out, size, flags))
CALL(cudaMallocHost, (void **out, size_t size), driver->cuMemHostAlloc(out, size, 0))
CALL(cudaHostAlloc, (void **out, size_t size, unsigned flags),
     driver->cuMemHostAlloc(out, size, flags))
CALL(cudaFree, (void *pointer), driver->cuMemFree(ADDRESS(pointer)))
CALL(cudaFreeHost, (void *pointer), driver->cuMemFreeHost(pointer))
CALL_TWINS(_ptsz, cudaMallocAsync, (void **out, size_t size, cudaStream_t stream),
           driver->cuMemAllocAsync((CUdeviceptr *)out, size, stream))
CALL_TWINS(_ptsz, cudaFreeAsync, (void *pointer, cudaStream_t stream),
           driver->cuMemFreeAsync(ADDRESS(pointer), stream))
CALL_TWINS(_ptds, cudaMemcpy, (COPY_PARAMETERS), COPY())
CALL_TWINS(_ptsz, cudaMemcpyAsync, (COPY_PARAMETERS, cudaStream_t stream), COPY(Async, stream))
CALL_TWINS(_ptds, cudaMemset, (void *to, int value, size_t size),
           driver->cuMemsetD8(ADDRESS(to), (unsigned char)value, size))
CALL_TWINS(_ptsz, cudaMemsetAsync, (void *to, int value, size_t size, cudaStream_t stream),
           driver->cuMemsetD8Async(ADDRESS(to), (unsigned char)value, size, stream))

CALL(cudaDeviceSynchronize, (void), driver->cuCtxSynchronize())
CALL(cudaStreamCreate, (cudaStream_t * out), driver->cuStreamCreate(out, 0))
CALL(cudaStreamCreateWithFlags, (cudaStream_t * out, unsigned flags),
     driver->cuStreamCreate(out, flags))
CALL(cudaStreamDestroy, (cudaStream_t stream), driver->cuStreamDestroy(stream))
CALL_TWINS(_ptsz, cudaStreamSynchronize, (cudaStream_t stream), driver->cuStreamSynchronize(stream))
CALL_TWINS(_ptsz, cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
           driver->cuStreamWaitEvent(stream, event, flags))
CALL_TWINS(_ptsz, cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *data),
           driver->cuLaunchHostFunc(stream, function, data))

CALL(cudaEventCreate, (cudaEvent_t * out), driver->cuEventCreate(out, 0))
CALL(cudaEventCreateWithFlags, (cudaEvent_t * out, unsigned flags),
     driver->cuEventCreate(out, flags))
CALL(cudaEventDestroy, (cudaEvent_t event), driver->cuEventDestroy(event))
CALL(cudaEventQuery, (cudaEvent_t event), driver->cuEventQuery(event))
CALL(cudaEventSynchronize, (cudaEvent_t event), driver->cuEventSynchronize(event))
CALL(cudaEventElapsedTime, (float *out_ms, cudaEvent_t start, cudaEvent_t end),
     driver->cuEventElapsedTime(out_ms, start, end))
CALL_TWINS(_ptsz, cudaEventRecord, (cudaEvent_t event, cudaStream_t stream),
           driver->cuEventRecord(event, stream))

CALL_TWINS(_ptsz, cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
           driver->cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
CALL_TWINS(_ptsz, cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *out),
           driver->cuStreamEndCapture(stream, out))
CALL(cudaGraphInstantiate, (cudaGraphExec_t * out, cudaGraph_t graph, unsigned long long flags),
     driver->cuGraphInstantiateWithFlags(out, graph, flags))
CALL_TWINS(_ptsz, cudaGraphLaunch, (cudaGraphExec_t executable, cudaStream_t stream),
           driver->cuGraphLaunch(executable, stream))
CALL(cudaGraphDestroy, (cudaGraph_t graph), driver->cuGraphDestroy(graph))
CALL(cudaGraphExecDestroy, (cudaGraphExec_t executable), driver->cuGraphExecDestroy(executable))

CALL(cudaProfilerStart, (void), driver->cuProfilerStart())
CALL(cudaProfilerStop, (void), driver->cuProfilerStop())
