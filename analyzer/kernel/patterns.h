/* Evaluates a session's sampled launches from their PTX, within one budget for the session. */
#pragma once

#include "analyzer/ptx/estimate.h"
#include "analyzer/trace/text_pool.h"
#include "analyzer/trace/trace.h"

/* A few seconds' work. */
#define SESSION_STEP_BUDGET (4 * PTX_STEP_BUDGET)

/* An access pattern: the estimate shared by the sampled launches of one shape that behave alike. */
struct pattern {
    uint64_t fingerprint;
    /* Its sites are merged by source line, the most wasteful first. */
    struct ptx_estimate estimate;
};

struct shape_patterns {
    ARRAY(struct pattern *) patterns;
    const char *no_estimate_reason; /* Why a sample gave no pattern, or NULL. */
};

struct patterns {
    struct shape_patterns *shapes; /* By index. */
    size_t shape_count;
    struct map by_sample;       /* An id in `arguments` -> struct pattern * */
    int64_t shapes_passed_over; /* Not evaluated, because the budget ran out. */
    struct text_pool texts;     /* Of the estimates and reasons. */
};

/* Fills zeroed `patterns`. The shapes with the greatest `weights` go first, and those whose weight
 * is not positive are left out. */
void patterns_find(const struct trace *trace, const double *weights, struct patterns *patterns);

void patterns_clear(struct patterns *patterns);
