#include "tests/simulator/driver/pool.h"

#include "tests/simulator/driver/capture.h"
#include "tests/simulator/driver/device.h"
#include "tests/simulator/driver/memory.h"

#define STEP_BYTES (UINT64_C(32) << 20)

struct pool {
    struct handle handle;
    CUdevice device;
    uint64_t used_bytes, reserved_bytes, threshold_bytes;
};

static struct handle_table pools = HANDLE_TABLE(pool);
static struct pool *default_pools[MAX_DEVICES];

void pool_give_back(struct pool *pool, size_t size) {
    pool->used_bytes -= size;
}

static void trim(struct pool *pool, uint64_t kept_bytes) {
    kept_bytes = roundup(MIN(MAX(kept_bytes, pool->used_bytes), pool->reserved_bytes), STEP_BYTES);
    devices[pool->device].used_bytes -= pool->reserved_bytes - kept_bytes;
    pool->reserved_bytes = kept_bytes;
}

void pool_trim_all(void) {
    EACH_HANDLE (pool, pool, &pools)
        trim(pool, pool->threshold_bytes);
}

static struct pool *create(CUdevice device) {
    struct pool *pool = handle_create(&pools);
    pool->device = device;
    return pool;
}

static CUmemoryPool default_pool(CUdevice device) {
    if (!default_pools[device])
        default_pools[device] = create(device);
    return (CUmemoryPool)default_pools[device];
}

static CUresult destroy(const struct call *call, CUmemoryPool handle) {
    FIND(pool, pool, &pools, handle);
    if (pool == default_pools[pool->device] || pool->used_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    trim(pool, 0);
    handle_destroy(&pools, &pool->handle);
    return CUDA_SUCCESS;
}

static CUresult add_to_capture(const struct stream *stream, CUgraphNodeType type) {
    TRY(capture_check_legacy_use(stream));
    return stream->capture ? capture_add(stream->capture, &(struct work){.node_type = type})
                           : CUDA_SUCCESS;
}

static CUresult allocate(struct call *call, CUdeviceptr *out, size_t size, CUmemoryPool handle,
                         CUstream stream_handle) {
    struct stream *stream;
    TRY(stream_find(call, stream_handle, &stream));
    handle = handle ? handle : default_pool(stream->context->device);
    FIND(pool, pool, &pools, handle);
    if (!out || !size)
        return GIVE(out, 0);
    if (size > DEVICE_MEMORY_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(add_to_capture(stream, CU_GRAPH_NODE_TYPE_MEM_ALLOC));
    while (pool->used_bytes + size > pool->reserved_bytes) { /* Growing lets other calls in. */
        uint64_t growth = roundup(pool->used_bytes + size - pool->reserved_bytes, STEP_BYTES);
        TRY(memory_take(call, pool->device, growth));
        pool->reserved_bytes += growth;
    }
    pool->used_bytes += size;
    return memory_add(
        call,
        (struct allocation){.size = size, .kind = DEVICE, .device = pool->device, .pool = pool},
        out);
}

static CUresult deallocate(const struct call *call, CUdeviceptr address, CUstream stream_handle) {
    struct stream *stream;
    TRY(stream_find(call, stream_handle, &stream));
    const struct allocation *allocation = memory_find(address);
    if (!allocation || allocation->address != address || allocation->kind != DEVICE)
        return address ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    TRY(add_to_capture(stream, CU_GRAPH_NODE_TYPE_MEM_FREE));
    memory_remove(call, allocation);
    return CUDA_SUCCESS;
}

static CUresult get_attribute(const struct call *call, CUmemoryPool handle,
                              CUmemPool_attribute attribute, cuuint64_t *out) {
    FIND(pool, pool, &pools, handle);
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        return GIVE(out, pool->reserved_bytes);
    if (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        return GIVE(out, pool->used_bytes);
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult set_attribute(const struct call *call, CUmemoryPool handle,
                              CUmemPool_attribute attribute, const cuuint64_t *value) {
    FIND(pool, pool, &pools, handle);
    if (attribute != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD || !value)
        return CUDA_ERROR_INVALID_VALUE;
    pool->threshold_bytes = *value;
    return CUDA_SUCCESS;
}

ENTRY_PTSZ(cuMemAllocAsync, 11020, 0, (CUdeviceptr * out, size_t size, CUstream stream),
           allocate(call, out, size, NULL, stream))
ENTRY_PTSZ(cuMemAllocFromPoolAsync, 11020, 0,
           (CUdeviceptr * out, size_t size, CUmemoryPool pool, CUstream stream),
           pool ? allocate(call, out, size, pool, stream) : CUDA_ERROR_INVALID_VALUE)
ENTRY_PTSZ(cuMemFreeAsync, 11020, 0, (CUdeviceptr address, CUstream stream),
           deallocate(call, address, stream))
ENTRY(cuDeviceGetMemPool, 11020, 0, (CUmemoryPool * out, CUdevice device),
      device_check(device) ?: GIVE(out, default_pool(device)))
ENTRY(cuDeviceGetDefaultMemPool, 11020, 0, (CUmemoryPool * out, CUdevice device),
      device_check(device) ?: GIVE(out, default_pool(device)))
ENTRY(cuMemPoolCreate, 11020, 0, (CUmemoryPool *out, const CUmemPoolProps *properties), !properties ? CUDA_ERROR_INVALID_VALUE : device_check(properties->location.id) ?: GIVE(out, (CUmemoryPool)create(properties->location.id)))
ENTRY(cuMemPoolDestroy, 11020, 0, (CUmemoryPool pool), destroy(call, pool))
ENTRY(cuMemPoolGetAttribute, 11020, 0,
      (CUmemoryPool pool, CUmemPool_attribute attribute, void *out),
      get_attribute(call, pool, attribute, out))
ENTRY(cuMemPoolSetAttribute, 11020, 0,
      (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
      set_attribute(call, pool, attribute, value))
