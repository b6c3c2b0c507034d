/* Work on one range of memory: memsets and prefetches. */
#include "tests/simulator/driver/memory.h"
#include "tests/simulator/driver/stream.h"

#include <stdio.h>

static CUresult submit(struct call *call, CUdeviceptr address, size_t size, CUstream handle,
                       struct work work) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    const struct allocation *found = memory_find(address);
    if (!found || size > found->address + found->size - address)
        return CUDA_ERROR_INVALID_VALUE;
    char details[48];
    snprintf(details, sizeof details, "\"bytes\":%zu", size);
    work.details = details;
    return stream_submit(call, stream, work);
}

static CUresult set(struct call *call, CUdeviceptr address, size_t size, CUstream stream) {
    return submit(call, address, size, stream,
                  (struct work){.kind = "memset",
                                .duration_ns = 1500 + (int64_t)(size / 1600),
                                .node_type = CU_GRAPH_NODE_TYPE_MEMSET});
}

static CUresult prefetch(struct call *call, CUdeviceptr address, size_t size, CUstream stream) {
    return submit(call, address, size, stream,
                  (struct work){.kind = "prefetch",
                                .duration_ns = 10000 + (int64_t)(size / 20),
                                .node_type = CU_GRAPH_NODE_TYPE_EMPTY});
}

#define MEMSETS(bits, type)                                                                        \
    ENTRY_PTDS(cuMemsetD##bits##_v2, 3020, COST_LAUNCH,                                            \
               (CUdeviceptr to, UNUSED type value, size_t count),                                  \
               set(call, to, count * sizeof value, NULL))                                          \
    ENTRY_PTSZ(cuMemsetD##bits##Async, 3020, COST_LAUNCH,                                          \
               (CUdeviceptr to, UNUSED type value, size_t count, CUstream stream),                 \
               set(call, to, count * sizeof value, stream))                                        \
    ENTRY_PTDS(                                                                                    \
        cuMemsetD2D##bits##_v2, 3020, COST_LAUNCH,                                                 \
        (CUdeviceptr to, UNUSED size_t pitch, UNUSED type value, size_t width, size_t height),     \
        set(call, to, width *height * sizeof value, NULL))                                         \
    ENTRY_PTSZ(cuMemsetD2D##bits##Async, 3020, COST_LAUNCH,                                        \
               (CUdeviceptr to, UNUSED size_t pitch, UNUSED type value, size_t width,              \
                size_t height, CUstream stream),                                                   \
               set(call, to, width *height * sizeof value, stream))

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)
ENTRY_PTSZ(cuMemPrefetchAsync, 8000, COST_LAUNCH,
           (CUdeviceptr address, size_t size, UNUSED CUdevice device, CUstream stream),
           prefetch(call, address, size, stream))
ENTRY_PTSZ(cuMemPrefetchAsync_v2, 12020, COST_LAUNCH,
           (CUdeviceptr address, size_t size, UNUSED CUmemLocation location, UNUSED unsigned flags,
            CUstream stream),
           prefetch(call, address, size, stream))
