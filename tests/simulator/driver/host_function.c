#include "tests/simulator/driver/host_function.h"

#include "support/array.h"
#include "tests/simulator/driver/collective.h"
#include "tests/simulator/driver/stream.h"

#include <string.h>

struct host_function {
    CUhostFn function;
    void *data;
    int64_t due_ns;
};

static ARRAY(struct host_function) waiting;

void host_function_run_due(struct call *call) {
    for (size_t i = 0; i < waiting.count;) {
        struct host_function next = waiting.items[i];
        if (next.due_ns > call->now_ns) {
            i++;
            continue;
        }
        memmove(&waiting.items[i], &waiting.items[i + 1], (--waiting.count - i) * sizeof next);
        call_unlock();
        next.function(next.data);
        call_lock();
        i = 0;
    }
}

static CUresult launch(struct call *call, CUstream handle, CUhostFn function, void *data) {
    struct stream *stream;
    TRY(function ? stream_find(call, handle, &stream) : CUDA_ERROR_INVALID_VALUE);
    collective_drain(call); /* So that its time is not open. */
    TRY(stream_submit(call, stream,
                      (struct work){.kind = "host_function",
                                    .details = "\"name\":\"host function\"",
                                    .duration_ns = 20 * NS_PER_US,
                                    .node_type = CU_GRAPH_NODE_TYPE_HOST}));
    if (!stream->capture)
        ARRAY_PUSH(waiting, {function, data, stream->end_ns});
    return CUDA_SUCCESS;
}

ENTRY_PTSZ(cuLaunchHostFunc, 10000, COST_LAUNCH, (CUstream stream, CUhostFn function, void *data),
           launch(call, stream, function, data))
ENTRY_PTSZ(cuLaunchHostFunc_v2, 13010, COST_LAUNCH,
           (CUstream stream, CUhostFn function, void *data, UNUSED unsigned mode),
           launch(call, stream, function, data))
