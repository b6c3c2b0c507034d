/* Tallies a session's operations by launch shape, whole or in slices of time. */
#pragma once

#include "analyzer/analysis/tally.h"
#include "analyzer/trace/statistics.h"

struct shape_tally {
    const struct activity *activity; /* The first of its shape. */
    struct tally tally;
    duration_list durations;    /* In order of start, first launches left out. */
    struct distribution folded; /* Timed, but with no row. */
    double peak_gbps;           /* 0 when none was long enough to tell. */
};

struct totals {
    struct interval interval;
    ARRAY(struct shape_tally) shapes; /* By shape's index. Some have no calls. */
};

/* Everything that passes the filter. The analysis owns it. */
const struct totals *analysis_totals(struct analysis *analysis);

/* Visits a slice for each --every, in order, or else the whole. Too many fail the session. */
void slices_visit(struct analysis *analysis, void (*visit)(const struct totals *, void *data),
                  void *data);

/* Pools shapes. A zeroed one is empty. */
void shape_tally_merge(struct shape_tally *into, const struct shape_tally *from);
void shape_tally_clear(struct shape_tally *tally);

/* The sum of the slice's shapes, or those of one kind, for the caller to clear. */
struct tally totals_sum(const struct totals *totals);
struct tally totals_sum_of_kind(const struct totals *totals, enum operation_kind kind);

/* Its operations of every kind, refused ones aside. */
int64_t totals_calls(const struct totals *totals);

struct percentiles {
    double median_ns, p95_ns, p99_ns;
};

/* Exact, unless some rows were folded. Sorts the durations. */
struct percentiles shape_tally_percentiles(struct shape_tally *tally);
