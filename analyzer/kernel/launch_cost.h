/* What one launch of a kernel computes and moves, from its code, from imported counters, or from
 * the library call that launched it. */
#pragma once

#include "analyzer/kernel/products.h"
#include "analyzer/kernel/profiles.h"

/* Each is NAN when it is not known. */
struct launch_cost {
    double flops;
    double compute_floor_ns; /* The time that those would take at the device's peak rates. */
    double memory_floor_ns;  /* The time that its DRAM traffic would take at peak bandwidth. */
    double cache_hit_rate;   /* 0 to 1 */
};

/* Launches that Nsight Compute measured, and that are not on the timeline. */
struct counted_launches {
    const struct activity *activity;
    struct launch_cost cost;
    double launches, mean_ns;
};

struct launch_costs {
    struct launch_cost *by_site;  /* By index, for operations. */
    struct launch_cost *by_shape; /* By index, for roll-ups. */
    ARRAY(struct counted_launches) counted;
};

/* The profiles may be empty. */
struct launch_costs launch_costs_of(const struct trace *trace,
                                    const struct kernel_profiles *profiles,
                                    const struct products *products);
void launch_costs_clear(struct launch_costs *costs);
