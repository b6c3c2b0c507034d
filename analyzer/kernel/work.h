/* What one launch of a kernel computes and moves, from its code or from imported counters. */
#pragma once

#include "analyzer/trace/trace.h"

/* Each figure is NAN when it is not known. */
struct work {
    double flops;
    double compute_floor_ns; /* The time that they would take at the device's peak rates. */
    double memory_floor_ns;  /* The time that its DRAM traffic would take at peak bandwidth. */
    double cache_hit_rate;   /* 0 to 1 */
};

/* Launches that have counters and are not on the timeline. */
struct counted_work {
    const struct activity *activity;
    struct work work;
    double launches, mean_ns;
};

struct session_work {
    struct work *by_site;  /* By index, for operations. */
    struct work *by_shape; /* By index, for roll-ups. */
    ARRAY(struct counted_work) counted;
};

/* The analysis owns it. */
const struct session_work *work_of(struct analysis *analysis);
