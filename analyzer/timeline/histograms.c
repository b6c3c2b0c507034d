#include "analyzer/timeline/histograms.h"

#include "analyzer/analysis/totals.h"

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

static void compute(struct analysis *analysis, void *by_name) {
    const struct totals *totals = analysis_totals(analysis);
    struct tally *pooled = memory_zeroed(analysis->names.count, sizeof *pooled);
    ARRAY_EACH (shape, totals->shapes)
        if (shape->activity->kind == OPERATION_KERNEL)
            tally_merge(&pooled[shape->activity->by_name->index], &shape->tally);
    for (size_t i = 0; i < analysis->names.count; i++) {
        const char *name = analysis->names.items[i]->activity->name;
        if (pooled[i].timed.count)
            fill(memory_check(map_put(by_name, name, strlen(name), sizeof(struct histogram), NULL)),
                 &pooled[i].timed);
        tally_clear(&pooled[i]);
    }
    free(pooled);
}

static void release(void *by_name) {
    map_clear(by_name);
}

const struct histogram *histogram_of_kernel(struct analysis *analysis, const char *name) {
    static const struct analysis_part PART = {sizeof(struct map), compute, release};
    return map_get(analysis_get(analysis, &PART), name, strlen(name));
}
