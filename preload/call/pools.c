#include "preload/call/pools.h"

#include "preload/base/driver.h"
#include "preload/base/phase.h"
#include "preload/call/allocations.h"
#include "preload/call/thread_streams.h"

static bool read_reserved(CUmemoryPool pool, cuuint64_t *bytes) {
    return pool && driver->pool_get_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, bytes) ==
                       CUDA_SUCCESS;
}

struct pool_request pools_before_allocation(struct driver_call *call, CUmemoryPool pool,
                                            CUstream stream) {
    struct pool_request request = {.stream = stream};
    const struct used_stream *used =
        phase_get() == PHASE_RUNNING ? call_get_stream(call, stream) : NULL;
    if (!used)
        return request;
    call_disturb_stream(call, stream);
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    if (!pool)
        driver->device_get_pool(&pool, used->stream->context->device);
    if (read_reserved(pool, &request.reserved_bytes))
        request.pool = pool;
    driver_restore_capture_mode(mode);
    return request;
}

void pools_after_allocation(struct driver_call *call, const struct pool_request *request,
                            CUdeviceptr address, size_t size) {
    const struct used_stream *used = call_get_stream(call, request->stream);
    if (!used || !address || call_is_captured(call, request->stream))
        return;
    /* A pool may be another device's, or of the host's memory. */
    int device = used->stream->context->device, owner = -1;
    unsigned type = 0, managed = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    cuuint64_t reserved_bytes = 0;
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    driver->pointer_get_attributes(COUNT_OF(asked), asked, (void *[]){&owner, &type, &managed},
                                   address);
    if (type == CU_MEMORYTYPE_HOST && !managed)
        device = DEVICE_PINNED_HOST;
    else if (owner >= 0)
        device = owner;
    bool watched = read_reserved(request->pool, &reserved_bytes);
    driver_restore_capture_mode(mode);
    allocations_add_from_pool(call, device, address, size,
                              !watched                                   ? POOL_UNWATCHED
                              : reserved_bytes > request->reserved_bytes ? POOL_GREW
                                                                         : POOL_HIT);
}
