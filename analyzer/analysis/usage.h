/* How each device spent a stretch of time: unions of its work, and the causes of the rest. */
#pragma once

#include "analyzer/analysis/idle.h"

struct device_usage {
    const struct device *device;
    int64_t operations; /* Timed, with a row. */
    struct interval extent;
    int64_t span_ns; /* Busy plus idle: the extent, less what the filter cuts out. */
    int64_t busy_ns, idle_ns, idle_cause_ns[IDLE_CAUSES];
    int64_t unobserved_ns; /* Of `unknown` idle time, that in which untimed work may have run. */
    int64_t compute_ns, communication_ns, copy_ns; /* Each a union, like the next three. */
    int64_t kernel_ns;                             /* Compute or communication. */
    int64_t kernel_or_copy_ns;
    int64_t graph_ns;                  /* Whole replays, whose kernels were not timed. */
    int64_t busy_low_ns, busy_high_ns; /* Idle-stream brackets less the floor, and as stored. */
    bool is_main; /* At least a tenth as busy as the busiest, so its idle time matters. */
};

/* One for each device that ran something, in the analysis's order. */
struct usage {
    ARRAY(struct device_usage) devices;
};

/* Of the operations that start in the window. Free `devices`. */
struct usage usage_measure(const struct analysis *analysis, struct interval window);

/* Of every operation with a row, and of the steady state (see steps.h). The analysis owns them. */
const struct usage *analysis_usage(struct analysis *analysis);
const struct usage *analysis_steady_usage(struct analysis *analysis);

/* The mean of the main devices, with no `device`. Zeroed if nothing ran. */
struct device_usage usage_mean(const struct usage *usage);

/* The part of the span in which all work was timed. */
static inline int64_t usage_observed_ns(const struct device_usage *usage) {
    return usage->span_ns - usage->unobserved_ns;
}
