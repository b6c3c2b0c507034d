/* Records a call that submits an operation: a kernel, a copy, a memset or a graph launch.
 *
 * It runs on the calling thread, has the operation timed where that is wanted, and then posts a
 * record or adds to a tally. It waits only where the call itself would have: for a kernel to load,
 * or for room in the stream's queue. A wrapper goes through these steps:
 *
 *     operation_enter, operation_start, the driver, operation_stop,
 *     operation_accept if the call succeeded, operation_leave */
#pragma once

#include "preload/call/call.h"
#include "preload/call/latches.h"
#include "preload/cuda/polling.h"

struct operation_call {
    struct driver_call call;

    /* What the operation is. The wrapper fills these in, with the functions below or transfer.h. */
    struct activity_key key;
    int64_t bytes;
    uint16_t flags; /* enum operation_flag */

    /* The rest is private. */
    bool is_captured, is_timed;
    uint32_t arguments_id;
    CUfunction function;
    void **parameters, **extra;
    bool may_poll; /* It has the shape of a polling kernel, and is not yet known to be none. */
    latch_id latch;
    CUstream handle;                       /* As the program gave it. */
    const struct used_stream *used_stream; /* NULL if the stream is not known. */
    struct timing_stream *timing;          /* Set if `timing_before` was called. */
    struct known_launch *known;            /* If set, the key is final and `tally` is its own. */
    struct call_tally *tally;
    struct record *record;
};

/* As the functions of call.h. */
bool operation_enter(struct operation_call *operation, struct call_route route);
void operation_start(struct operation_call *operation, CUstream stream);
bool operation_stop(struct operation_call *operation, CUresult result);
CUresult operation_leave(struct operation_call *operation);

/* Whether the operation is recorded, so that the wrapper should finish describing it. It is not if
 * the gate is shut, or if it went into a graph that is being captured. */
bool operation_accept(struct operation_call *operation);

/* Before `operation_start`: what is being launched. */
void operation_set_graph(struct operation_call *operation, CUgraphExec graph);

static inline void operation_set_kernel(struct operation_call *operation, CUfunction function,
                                        const struct launch_dimensions *shape, void **parameters,
                                        void **extra) {
    operation->function = function;
    operation->parameters = parameters;
    operation->extra = extra;
    operation->may_poll = polling_has_shape(shape);
    operation->key.shape = *shape;
}

/* After `operation_accept`: asks the driver about a new kernel, and samples the arguments. */
void operation_describe_kernel(struct operation_call *operation);
