/* The durations of one kernel and shape through the steady state, for the rules on their spread. */
#pragma once

#include "analyzer/rules/shape_times.h"
#include "analyzer/trace/statistics.h"

struct series {
    const struct activity *activity;
    duration_list durations;   /* In order. None is of a first launch. */
    size_t launches_each_step; /* Launches in a step, where every step has as many; otherwise 1. */
};

typedef ARRAY(struct series) series_list;

/* Of each shape with enough launches and time for a finding. */
series_list series_gather(const struct steady_state *steady, const shape_time_list *times);
void series_clear(series_list *list);

/* The launch that has this place in `durations`. */
const struct operation *series_launch(const struct steady_state *steady,
                                      const struct series *series, size_t index);
