/* Tallies a session's operations by launch shape, over the whole run or in periods of equal length.
 */
#pragma once

#include "analyzer/analysis/tally.h"
#include "analyzer/trace/statistics.h"

struct shape_tally {
    const struct activity *activity; /* The first of its shape. */
    struct tally tally;
    struct duration_set durations; /* The exact ones leave out first launches. */
    double peak_gbps;              /* 0 when none was long enough to tell. */
};

struct totals {
    struct interval interval;
    ARRAY(struct shape_tally) shapes; /* By shape's index. Some have no calls. */
};

/* Of everything that passes the filter. */
struct totals totals_of_whole(const struct trace *trace, const struct tally_model *model);
void totals_clear(struct totals *totals);

/* Visits each period in order. Its totals last for the call. Too many periods fail the session. */
void totals_visit_periods(const struct trace *trace, const struct tally_model *model,
                          int64_t every_ns, void (*visit)(const struct totals *totals, void *data),
                          void *data);

/* Pools shapes. A zeroed one is empty. */
void shape_tally_merge(struct shape_tally *into, const struct shape_tally *from);
void shape_tally_clear(struct shape_tally *tally);

/* The sum of all shapes, or those of one kind, for the caller to clear. */
struct tally totals_sum(const struct totals *totals);
struct tally totals_sum_of_kind(const struct totals *totals, enum operation_kind kind);

/* Its operations of every kind, refused ones aside. */
int64_t totals_calls(const struct totals *totals);
