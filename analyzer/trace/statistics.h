/* Exact order statistics of a list of durations. */
#pragma once

#include "support/array.h"

typedef ARRAY(int64_t) duration_list;

/* By nearest rank, of sorted values. UNKNOWN when there are none. */
int64_t quantile_of_sorted(const int64_t *values, size_t count, double share);

/* Of normal values: the standard deviation over the median absolute deviation. */
#define DEVIATIONS_IN_A_MAD 1.4826

struct spread {
    int64_t median, deviation; /* The median absolute deviation. Both UNKNOWN of no values. */
};

/* Of values in any order, which stay as they are. */
struct spread spread_of(const int64_t *values, size_t count);
