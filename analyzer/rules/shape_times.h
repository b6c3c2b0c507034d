/* The time that each kernel and launch shape takes in the steady state. */
#pragma once

#include "analyzer/rules/fusion.h"

struct shape_time {
    const struct activity *activity;
    int64_t launches, total_ns;
    /* What a faster kernel could save: the time in which it had the device to itself, less
     * the few microseconds that any kernel takes. First launches are left out, and so are those
     * that a finding would fuse. */
    int64_t improvable_ns;
    const struct operation *longest;
    bool has_several_places, has_several_streams;
};

typedef ARRAY(struct shape_time) shape_time_list;

/* By shape's index, for the caller to free. Only compute kernels have launches. */
shape_time_list shape_times_measure(const struct steady_state *steady,
                                    const struct fusions *fusions);
