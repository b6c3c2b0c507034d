/* Runs around a context's destruction, on the thread that calls for it: collects finished timings,
 * keeps our threads away from the context while the driver works, and then drops its handles. */
#pragma once

#include "preload/cuda/contexts.h"

enum { TEARDOWN_MAX_CONTEXTS = 64 };

struct teardown {
    CUcontext handle; /* NULL if we never saw the primary context's. */
    int device;       /* Only for a primary context; otherwise -1. */
    bool is_release, may_be_last;
    unsigned retains_before;
    int count;
    struct cuda_context *contexts[TEARDOWN_MAX_CONTEXTS];
};

/* Before and after a retain of a primary context. */
void teardown_expect_retain(int device);
void teardown_count_retain(int device, CUcontext handle);

/* One of these three before the call, and `teardown_end` after it. */
struct teardown teardown_begin_release(int device);
struct teardown teardown_begin_reset(int device);
struct teardown teardown_begin_destroy(void *context_or_green_context);
void teardown_end(const struct teardown *teardown, bool succeeded);
