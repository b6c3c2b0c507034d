#include "tests/simulator/driver/pool.h"

#include "support/memory.h"
#include "tests/simulator/driver/capture.h"
#include "tests/simulator/driver/device.h"
#include "tests/simulator/driver/memory.h"

#include <stdlib.h>

#define STEP_BYTES (UINT64_C(32) << 20)

struct pool {
    struct handle handle;
    CUdevice device;
    bool is_on_host;
    uint64_t used_bytes, reserved_bytes, threshold_bytes;
    uint64_t most_used_bytes, most_reserved_bytes;
    int forbids_reuse[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES + 1]; /* By attribute. */
};

static struct handle_table pools = HANDLE_TABLE(pool);
static struct pool *default_pools[MAX_DEVICES], *chosen_pools[MAX_DEVICES];

void pool_give_back(struct pool *pool, size_t size) {
    pool->used_bytes -= size;
}

static void trim(struct pool *pool, uint64_t kept_bytes) {
    kept_bytes = roundup(MIN(MAX(kept_bytes, pool->used_bytes), pool->reserved_bytes), STEP_BYTES);
    if (!pool->is_on_host)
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

static CUresult create_at(CUmemoryPool *out, const CUmemLocation *location) {
    bool is_on_host = location->type == CU_MEM_LOCATION_TYPE_HOST ||
                      location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
    CUdevice device = is_on_host ? 0 : location->id;
    TRY(device_check(device));
    TRY(GIVE(out, (CUmemoryPool)create(device)));
    ((struct pool *)*out)->is_on_host = is_on_host;
    return CUDA_SUCCESS;
}

static CUmemoryPool default_pool(CUdevice device) {
    if (!default_pools[device])
        default_pools[device] = create(device);
    return (CUmemoryPool)default_pools[device];
}

static CUmemoryPool current_pool(CUdevice device) {
    return chosen_pools[device] ? (CUmemoryPool)chosen_pools[device] : default_pool(device);
}

static CUresult choose(const struct call *call, CUdevice device, CUmemoryPool handle) {
    TRY(device_check(device));
    FIND(pool, pool, &pools, handle);
    if (pool->is_on_host || pool->device != device)
        return CUDA_ERROR_INVALID_VALUE;
    chosen_pools[device] = pool;
    return CUDA_SUCCESS;
}

static CUresult destroy(const struct call *call, CUmemoryPool handle) {
    FIND(pool, pool, &pools, handle);
    if (pool == default_pools[pool->device] || pool->used_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    trim(pool, 0);
    if (chosen_pools[pool->device] == pool)
        chosen_pools[pool->device] = NULL;
    handle_destroy(&pools, &pool->handle);
    return CUDA_SUCCESS;
}

static CUresult add_to_capture(struct stream *stream, CUgraphNodeType type) {
    TRY(capture_check_legacy_use(stream));
    return stream->capture ? capture_add(stream, &(struct work){.node_type = type}) : CUDA_SUCCESS;
}

static CUresult allocate(struct call *call, CUdeviceptr *out, size_t size, CUmemoryPool handle,
                         CUstream stream_handle) {
    struct stream *stream;
    TRY(stream_find(call, stream_handle, &stream));
    handle = handle ? handle : current_pool(stream->context->device);
    FIND(pool, pool, &pools, handle);
    if (!out || !size)
        return GIVE(out, 0);
    if (size > DEVICE_MEMORY_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(add_to_capture(stream, CU_GRAPH_NODE_TYPE_MEM_ALLOC));
    while (pool->used_bytes + size > pool->reserved_bytes) { /* Growing lets other calls in. */
        uint64_t growth = roundup(pool->used_bytes + size - pool->reserved_bytes, STEP_BYTES);
        TRY(memory_take(call, pool->device, pool->is_on_host ? 0 : growth));
        pool->reserved_bytes += growth;
    }
    pool->used_bytes += size;
    pool->most_used_bytes = MAX(pool->most_used_bytes, pool->used_bytes);
    pool->most_reserved_bytes = MAX(pool->most_reserved_bytes, pool->reserved_bytes);
    struct allocation made = {.size = size, .kind = DEVICE, .device = pool->device, .pool = pool};
    if (pool->is_on_host) {
        made.kind = PINNED;
        made.address = (CUdeviceptr)memory_zeroed(size, 1);
    }
    return memory_add(call, made, out);
}

static CUresult deallocate(const struct call *call, CUdeviceptr address, CUstream stream_handle) {
    struct stream *stream;
    TRY(stream_find(call, stream_handle, &stream));
    const struct allocation *allocation = memory_find(address);
    if (!allocation || allocation->address != address || allocation->is_mapping ||
        allocation->is_borrowed || (allocation->kind != DEVICE && !allocation->pool))
        return address ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    TRY(add_to_capture(stream, CU_GRAPH_NODE_TYPE_MEM_FREE));
    bool is_on_host = allocation->kind == PINNED;
    memory_remove(call, allocation);
    if (is_on_host)
        free((void *)address);
    return CUDA_SUCCESS;
}

/* NULL unless the attribute is a number of bytes. */
static uint64_t *bytes_of(struct pool *pool, CUmemPool_attribute attribute) {
    uint64_t *const members[] = {[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD] = &pool->threshold_bytes,
                                 [CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = &pool->reserved_bytes,
                                 [CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] = &pool->most_reserved_bytes,
                                 [CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = &pool->used_bytes,
                                 [CU_MEMPOOL_ATTR_USED_MEM_HIGH] = &pool->most_used_bytes};
    return attribute < COUNT_OF(members) ? members[attribute] : NULL;
}

static bool is_about_reuse(const struct pool *pool, CUmemPool_attribute attribute) {
    return attribute > 0 && attribute < COUNT_OF(pool->forbids_reuse);
}

static CUresult get_attribute(const struct call *call, CUmemoryPool handle,
                              CUmemPool_attribute attribute, void *out) {
    FIND(pool, pool, &pools, handle);
    if (is_about_reuse(pool, attribute))
        return GIVE((int *)out, !pool->forbids_reuse[attribute]);
    const uint64_t *bytes = bytes_of(pool, attribute);
    return bytes ? GIVE((uint64_t *)out, *bytes) : CUDA_ERROR_NOT_SUPPORTED;
}

/* A high-water mark can only be reset, by a value of 0. */
static CUresult set_attribute(const struct call *call, CUmemoryPool handle,
                              CUmemPool_attribute attribute, const void *value) {
    FIND(pool, pool, &pools, handle);
    const uint64_t *bytes = value;
    if (value && is_about_reuse(pool, attribute))
        pool->forbids_reuse[attribute] = !*(const int *)value;
    else if (value && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->threshold_bytes = *bytes;
    else if (value && attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && !*bytes)
        pool->most_reserved_bytes = pool->reserved_bytes;
    else if (value && attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH && !*bytes)
        pool->most_used_bytes = pool->used_bytes;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

static CUresult trim_to(const struct call *call, CUmemoryPool handle, size_t kept_bytes) {
    FIND(pool, pool, &pools, handle);
    trim(pool, kept_bytes);
    return CUDA_SUCCESS;
}

/* Kernels touch no memory, so access is checked and not kept. */
static CUresult set_access(const struct call *call, CUmemoryPool handle,
                           const CUmemAccessDesc *list, size_t count) {
    TRY(list ? handle_check(call, &pools, handle) : CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        TRY(device_check(list[i].location.id));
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
      device_check(device) ?: GIVE(out, current_pool(device)))
ENTRY(cuDeviceSetMemPool, 11020, 0, (CUdevice device, CUmemoryPool pool),
      choose(call, device, pool))
ENTRY(cuDeviceGetDefaultMemPool, 11020, 0, (CUmemoryPool * out, CUdevice device),
      device_check(device) ?: GIVE(out, default_pool(device)))
ENTRY(cuMemPoolCreate, 11020, 0, (CUmemoryPool * out, const CUmemPoolProps *properties),
      properties ? create_at(out, &properties->location) : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuMemPoolDestroy, 11020, 0, (CUmemoryPool pool), destroy(call, pool))
ENTRY(cuMemPoolGetAttribute, 11020, 0,
      (CUmemoryPool pool, CUmemPool_attribute attribute, void *out),
      get_attribute(call, pool, attribute, out))
ENTRY(cuMemPoolSetAttribute, 11020, 0,
      (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
      set_attribute(call, pool, attribute, value))
ENTRY(cuMemPoolTrimTo, 11020, 0, (CUmemoryPool pool, size_t kept_bytes),
      trim_to(call, pool, kept_bytes))
ENTRY(cuMemPoolSetAccess, 11020, 0, (CUmemoryPool pool, const CUmemAccessDesc *list, size_t count),
      set_access(call, pool, list, count))
