#include "tests/simulator/driver/latch.h"

#include "support/array.h"
#include "tests/simulator/driver/capture.h"
#include "tests/simulator/driver/clock.h"
#include "tests/simulator/driver/memory.h"

struct latch {
    const volatile uint32_t *word;
    uint32_t least;
};

static ARRAY(struct latch) closed;
static int64_t last_reached_ns;

static bool is_open(const struct latch *latch) {
    return (int32_t)(__atomic_load_n(latch->word, __ATOMIC_ACQUIRE) - latch->least) >= 0;
}

int64_t latch_add(const volatile uint32_t *word, uint32_t least, int64_t reached_ns) {
    struct latch latch = {word, least};
    if (is_open(&latch) || reached_ns >= NEVER)
        return reached_ns;
    ARRAY_PUSH(closed, latch);
    if (clock_is_open(reached_ns))
        return reached_ns;
    last_reached_ns = MAX(last_reached_ns, reached_ns);
    return AFTER_COLLECTIVE;
}

bool latch_poll(int64_t *opened_ns) {
    if (!closed.count)
        return false;
    ARRAY_EACH (latch, closed)
        if (!is_open(latch))
            return false;
    closed.count = 0;
    int64_t now_ns = clock_now_ns();
    *opened_ns = MAX(now_ns, last_reached_ns);
    return true;
}

/* Device memory holds no values, so a wait on it ends at once. Of 64 bits the low 32 count. */
static CUresult wait_value(struct call *call, CUstream handle, CUdeviceptr address, uint32_t least,
                           unsigned flags) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    const struct allocation *allocation = memory_find(address);
    if (!memory_holds(allocation, address, sizeof least) || allocation->kind == MANAGED)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags != CU_STREAM_WAIT_VALUE_GEQ)
        return CUDA_ERROR_NOT_SUPPORTED;
    TRY(capture_check_legacy_use(stream));
    if (stream->capture)
        return capture_add(stream, &(struct work){.node_type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP});
    TRY(queue_await_room(call, stream));
    int64_t reached_ns = MAX(stream_ready_ns(stream), call->now_ns);
    stream_mark(stream, allocation->kind == PINNED
                            ? latch_add((const uint32_t *)address, least, reached_ns)
                            : reached_ns);
    return CUDA_SUCCESS;
}

static CUresult wait_values(struct call *call, CUstream stream, unsigned count,
                            const CUstreamBatchMemOpParams *list) {
    if (!list || count >= 256)
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUstreamBatchMemOpParams *one = list; one < list + count; one++)
        TRY(one->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32
                ? wait_value(call, stream, one->waitValue.address, one->waitValue.value,
                             one->waitValue.flags)
                : CUDA_ERROR_NOT_SUPPORTED);
    return CUDA_SUCCESS;
}

ENTRY_PTSZ(cuStreamWaitValue32_v2, 11070, COST_LAUNCH,
           (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
           wait_value(call, stream, address, value, flags))
ENTRY_PTSZ(cuStreamWaitValue64_v2, 11070, COST_LAUNCH,
           (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
           wait_value(call, stream, address, (uint32_t)value, flags))
ENTRY_PTSZ(cuStreamBatchMemOp_v2, 11070, COST_LAUNCH,
           (CUstream stream, unsigned count, CUstreamBatchMemOpParams *list, UNUSED unsigned flags),
           wait_values(call, stream, count, list))
