/* The part of a run that the rules judge: its steady steps, or all of it if no steps were found. */
#pragma once

#include "analyzer/analysis/analysis.h"

/* A ceiling under this share of the time is too small to report. */
#define RULE_LEAST_SHARE 0.02

/* The most that an idle device needs to get going again: a launch call and its latency. */
#define RESTART_NS (20 * NS_PER_US)

struct steady_state {
    struct analysis *analysis;
    const struct trace *trace;
    const struct steps *steps;
    const struct usage *usage;
    struct {
        const struct operation *items;
        size_t count;
    } operations;    /* The timed ones that start in it, but for any OPERATION_SPOT_CHECK. */
    double span_ns;  /* The longest of a device; in a sample with no steps, as far as observed. */
    double least_ns; /* The smallest ceiling worth reporting. */

    operation_list in_windows; /* Private. */
};

/* The analysis must outlive it. */
struct steady_state steady_state_of(struct analysis *analysis);
void steady_state_clear(struct steady_state *steady);
