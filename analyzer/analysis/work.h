/* What one launch of a kernel computes and moves, from its code or from imported counters. */
#pragma once

#include "analyzer/analysis/analysis.h"

/* The mean over an activity's launches. Each figure is NAN when it is not known. */
struct work {
    double flops;
    double compute_floor_ns; /* The time that they would take at the device's peak rates. */
    double memory_floor_ns;  /* The time that its DRAM traffic would take at peak bandwidth. */
    double cache_hit_rate;   /* 0 to 1 */
};

/* One for each activity, by index. The analysis owns them. */
const struct work *work_of(struct analysis *analysis);
