/* Sums, medians, percentiles and deviations of durations. */
#pragma once

#include "schema/distribution.h"
#include "support/array.h"

typedef ARRAY(int64_t) duration_list;

/* Any number of sessions may be added up, so sums stop at the largest integer. */
static inline void add_capped(int64_t *sum, int64_t amount) {
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = INT64_MAX;
}

/* By nearest rank, of sorted values. UNKNOWN when there are none. */
int64_t statistics_quantile(const int64_t *values, size_t count, double share);

/* For normally distributed values, one median absolute deviation (MAD) times this is one standard
 * deviation. */
#define DEVIATIONS_IN_A_MAD 1.4826

struct spread {
    int64_t median, deviation; /* The median absolute deviation. Both UNKNOWN of no values. */
};

/* Of values in any order, which stay as they are. */
struct spread statistics_spread(const int64_t *values, size_t count);

/* Durations, some of which may be known only as a histogram. A zeroed one is empty. */
struct duration_set {
    duration_list exact;
    struct distribution folded; /* Timed, but their rows were folded to save space. */
};

struct percentiles {
    double median_ns, p95_ns, p99_ns;
};

void duration_set_merge(struct duration_set *into, const struct duration_set *from);

/* Exact unless some durations were folded. Reorders the set. */
struct percentiles duration_set_percentiles(struct duration_set *set);

void duration_set_clear(struct duration_set *set);

/* The quotient, or NAN unless `whole` is positive. */
double ratio_of(double part, double whole);
