/* How each kernel's durations are spread, in few enough bins to draw. */
#pragma once

#include "analyzer/trace/trace.h"

enum { HISTOGRAM_BINS = 28 };

/* Of every timed launch, folded ones included. Bins widen in proportion to the duration. */
struct histogram {
    size_t bin_count;
    int64_t counts[HISTOGRAM_BINS];
    int64_t edges_ns[HISTOGRAM_BINS + 1]; /* The first is the shortest, and the last the longest. */
};

/* NULL if no kernel of this name was timed. The analysis owns it. */
const struct histogram *histogram_of_kernel(struct analysis *analysis, const char *name);
