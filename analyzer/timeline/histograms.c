#include "analyzer/timeline/histograms.h"

#include <string.h>

static void fill(struct histogram *histogram, const struct distribution *timed) {
    int first = 0, end = timed->bucket_count;
    while (first < end && !timed->buckets[first])
        first++;
    while (end > first && !timed->buckets[end - 1])
        end--;
    int width = (end - first + HISTOGRAM_BINS - 1) / HISTOGRAM_BINS;
    for (int bucket = first; bucket < end; bucket++) {
        if ((bucket - first) % width == 0)
            histogram->edges_ns[histogram->bin_count++] =
                distribution_bucket_floor_ns(timed->first_bucket + bucket);
        histogram->counts[histogram->bin_count - 1] += timed->buckets[bucket];
    }
    histogram->edges_ns[0] = timed->min_ns;
    histogram->edges_ns[histogram->bin_count] = timed->max_ns;
}

struct histograms histograms_of_kernels(const struct trace *trace, const struct totals *totals) {
    struct histograms histograms = {0};
    struct tally *pooled = memory_zeroed(trace->names.count, sizeof *pooled);
    ARRAY_EACH (shape, totals->shapes)
        if (shape->activity->kind == OPERATION_KERNEL)
            tally_merge(&pooled[shape->activity->by_name->index], &shape->tally);
    for (size_t i = 0; i < trace->names.count; i++) {
        const char *name = trace->names.items[i]->activity->name;
        if (pooled[i].timed.count)
            fill(memory_check(map_put(&histograms.by_name, name, strlen(name),
                                      sizeof(struct histogram), NULL)),
                 &pooled[i].timed);
        tally_clear(&pooled[i]);
    }
    free(pooled);
    return histograms;
}

const struct histogram *histograms_find(const struct histograms *histograms, const char *name) {
    return map_get(&histograms->by_name, name, strlen(name));
}

void histograms_clear(struct histograms *histograms) {
    map_clear(&histograms->by_name);
}
