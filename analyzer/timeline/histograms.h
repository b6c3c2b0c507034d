/* How each kernel's durations are spread, in few enough bins to draw. */
#pragma once

#include "analyzer/analysis/totals.h"

enum { HISTOGRAM_BINS = 28 };

/* Of every timed launch, folded ones included. Bins widen in proportion to the duration. */
struct histogram {
    size_t bin_count;
    int64_t counts[HISTOGRAM_BINS];
    int64_t edges_ns[HISTOGRAM_BINS + 1]; /* The first is the shortest, and the last the longest. */
};

/* A zeroed one is empty. */
struct histograms {
    struct map by_name;
};

struct histograms histograms_of_kernels(const struct trace *trace, const struct totals *totals);

/* NULL if no kernel of this name was timed. */
const struct histogram *histograms_find(const struct histograms *histograms, const char *name);

void histograms_clear(struct histograms *histograms);
