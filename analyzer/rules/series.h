/* The durations of one kernel and shape through the steady state, for the rules on their spread. */
#pragma once

#include "analyzer/rules/rule.h"
#include "analyzer/trace/statistics.h"

struct series {
    const struct activity *activity;
    duration_list durations; /* In order. None is of a first launch. */
    size_t each_step;        /* Launches in a step, where every step has as many; otherwise 1. */
};

typedef ARRAY(struct series) series_list;

/* Of each shape with enough launches and time for a finding. The analysis owns them. */
const series_list *series_of(struct analysis *analysis);

/* The launch that has this place in `durations`. */
const struct operation *series_launch(const struct rule_context *context,
                                      const struct series *series, size_t index);

/* SQL that narrows a kernel's rows to the series' grid, for the caller to free. */
char *series_condition(const struct rule_context *context, const struct series *series);
