/* The driver calls that the recorder makes for itself. They go straight to libcuda, past every
 * interposer. Any thread.
 *
 * Every entry of the table can be called: one that the driver lacks returns
 * CUDA_ERROR_NOT_SUPPORTED. */
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

/* Newer than some supported toolkits. */
#if CUDA_VERSION < 13020
typedef CUresult (*PFN_cuFuncGetParamCount_v13020)(CUfunction, size_t *);
typedef CUresult (*PFN_cuKernelGetParamCount_v13020)(CUkernel, size_t *);
#endif

/* X(field, name, suffix, version) */
#define EACH_DRIVER_CALL(X)                                                                        \
    X(get_version, DriverGetVersion, , 2020)                                                       \
    X(get_error_name, GetErrorName, , 6000)                                                        \
    X(get_error_string, GetErrorString, , 6000)                                                    \
    X(device_get_count, DeviceGetCount, , 2000)                                                    \
    X(device_get_name, DeviceGetName, , 2000)                                                      \
    X(device_get_uuid, DeviceGetUuid, _v2, 11040)                                                  \
    X(device_get_attribute, DeviceGetAttribute, , 2000)                                            \
    X(device_total_memory, DeviceTotalMem, _v2, 3020)                                              \
    X(device_get_pool, DeviceGetMemPool, , 11020)                                                  \
    X(primary_get_state, DevicePrimaryCtxGetState, , 7000)                                         \
    X(context_get_current, CtxGetCurrent, , 4000)                                                  \
    X(context_set_current, CtxSetCurrent, , 4000)                                                  \
    X(context_push, CtxPushCurrent, _v2, 4000)                                                     \
    X(context_pop, CtxPopCurrent, _v2, 4000)                                                       \
    X(context_get_device, CtxGetDevice, , 2000)                                                    \
    X(stream_get_context, StreamGetCtx, , 9020)                                                    \
    X(stream_get_green, StreamGetGreenCtx, , 12040)                                                \
    X(stream_get_device, StreamGetDevice, , 12080)                                                 \
    X(stream_get_flags, StreamGetFlags, , 5050)                                                    \
    X(stream_get_priority, StreamGetPriority, , 5050)                                              \
    X(stream_is_capturing, StreamIsCapturing, , 10000)                                             \
    X(stream_get_capture, StreamGetCaptureInfo, _v3, 12030)                                        \
    X(stream_get_capture_v2, StreamGetCaptureInfo, _v2, 11030)                                     \
    X(exchange_capture_mode, ThreadExchangeStreamCaptureMode, , 10010)                             \
    X(event_create, EventCreate, , 2000)                                                           \
    X(event_record, EventRecord, , 2000)                                                           \
    X(event_query, EventQuery, , 2000)                                                             \
    X(event_elapsed, EventElapsedTime, _v2, 12080)                                                 \
    X(event_elapsed_v1, EventElapsedTime, , 12080)                                                 \
    X(module_get_function_count, ModuleGetFunctionCount, , 12040)                                  \
    X(function_load, FuncLoad, , 12040)                                                            \
    X(function_get_name, FuncGetName, , 12030)                                                     \
    X(function_get_module, FuncGetModule, , 11000)                                                 \
    X(function_get_attribute, FuncGetAttribute, , 2020)                                            \
    X(function_get_parameter, FuncGetParamInfo, , 12040)                                           \
    X(function_count_parameters, FuncGetParamCount, , 13020)                                       \
    X(function_count_clusters, OccupancyMaxActiveClusters, , 11070)                                \
    X(kernel_get_function, KernelGetFunction, , 12000)                                             \
    X(kernel_count_parameters, KernelGetParamCount, , 13020)                                       \
    X(kernel_get_name, KernelGetName, , 12030)                                                     \
    X(kernel_get_library, KernelGetLibrary, , 12050)                                               \
    X(kernel_get_attribute, KernelGetAttribute, , 12000)                                           \
    X(kernel_get_parameter, KernelGetParamInfo, , 12040)                                           \
    X(library_get_kernel_count, LibraryGetKernelCount, , 12040)                                    \
    X(pointer_get_attributes, PointerGetAttributes, , 7000)                                        \
    X(array_get_descriptor, Array3DGetDescriptor, _v2, 3020)                                       \
    X(pool_get_attribute, MemPoolGetAttribute, , 11020)                                            \
    X(graph_get_nodes, GraphGetNodes, , 10000)                                                     \
    X(node_find_in_clone, GraphNodeFindInClone, , 10000)                                           \
    X(node_get_type, GraphNodeGetType, , 10000)                                                    \
    X(node_get_kernel, GraphKernelNodeGetParams, _v2, 12000)                                       \
    X(node_get_attribute, GraphKernelNodeGetAttribute, , 11000)                                    \
    X(node_get_recorded_event, GraphEventRecordNodeGetEvent, , 11010)                              \
    X(node_get_child, GraphChildGraphNodeGetGraph, , 10000)

struct driver {
#define DRIVER_FIELD(field, name, suffix, version) PFN_cu##name##_v##version field;
    EACH_DRIVER_CALL(DRIVER_FIELD)
};

/* NULL until `driver_load` has succeeded. */
extern const struct driver *_Atomic driver;

/* Any thread, any number of times. False while no driver is loaded. */
bool driver_load(void);

CUcontext driver_current_context(void); /* Or NULL. */

/* cuEventElapsedTime_v2, or the first version on a driver older than CUDA 12.8. */
CUresult driver_elapsed(float *ms, CUevent start, CUevent end);

/* While any thread captures in global mode, many calls from other threads invalidate its capture.
 * Put such calls between these two. The first returns the mode to restore. */
CUstreamCaptureMode driver_relax_capture_mode(void);
void driver_restore_capture_mode(CUstreamCaptureMode mode);

/* Makes a context current on one of the program's threads. Pop it only if this returned true.
 * Not for a green context, which may be current on another thread. */
bool driver_push_context(CUcontext context);
void driver_pop_context(void);
