/* Sees a context out: harvests what it can, keeps the harvester away while the driver works, and
 * then forgets every handle that went with the context. On the thread that ends it. */
#pragma once

#include "preload/record/contexts.h"

enum { TEARDOWN_MOST_CONTEXTS = 64 };

struct teardown {
    CUcontext handle; /* NULL if we never saw the primary context's. */
    int device;       /* Only for a primary context; otherwise -1. */
    bool is_release, may_be_last;
    unsigned retains_before;
    int count;
    struct context *contexts[TEARDOWN_MOST_CONTEXTS];
};

/* Before and after a retain of a primary context. */
void teardown_expect_retain(int device);
void teardown_count_retain(int device, CUcontext handle);

struct teardown teardown_begin_release(int device);
struct teardown teardown_begin_reset(int device);
struct teardown teardown_begin_destroy(void *context_or_green_context);
void teardown_end(const struct teardown *teardown, bool succeeded);
