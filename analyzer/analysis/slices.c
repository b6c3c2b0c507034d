#include "analyzer/analysis/slices.h"

#include "analyzer/trace/sort.h"

#include <math.h>
#include <string.h>

enum { MOST_SLICES = 100000 };

/* A shorter copy's time is mostly fixed cost and clock resolution. */
#define SHORTEST_RATED_COPY_NS (2 * TIMING_FLOOR_NS)

struct slicer {
    struct analysis *analysis;
    const struct tally_context *context;
    size_t next_timed, next_untimed;
    struct rollup_cursor rollups;
    bool has_rollup;
};

static struct slicer slicer_begin(struct analysis *analysis, struct slice *slice) {
    struct slicer slicer = {.analysis = analysis, .context = tally_context_of(analysis)};
    slicer.rollups = rollups_begin(analysis);
    slicer.has_rollup = rollups_next(&slicer.rollups);
    slice->shapes.capacity = analysis->shapes.count;
    slice->shapes.items = memory_zeroed(slice->shapes.capacity, sizeof *slice->shapes.items);
    ARRAY_EACH (shape, analysis->shapes)
        ARRAY_PUSH(slice->shapes, (struct shape_tally){.activity = (*shape)->activity});
    return slicer;
}

static void take_operations(const struct slicer *slicer, const operation_list *list, size_t *next,
                            int64_t end_ns, struct slice *slice) {
    for (; *next < list->count && list->items[*next].start_ns < end_ns; ++*next) {
        const struct operation *op = &list->items[*next];
        struct shape_tally *shape = &slice->shapes.items[op->site->activity->by_shape->index];
        tally_add(&shape->tally, slicer->context, op);
        if (op->duration_ns != UNKNOWN && !(op->flags & OPERATION_FIRST_LAUNCH))
            ARRAY_PUSH(shape->durations, op->duration_ns);
        if (op->bytes > 0 && op->duration_ns >= SHORTEST_RATED_COPY_NS &&
            !(op->flags & OPERATION_INTERLEAVED))
            shape->peak_gbps = fmax(shape->peak_gbps, (double)op->bytes / (double)op->duration_ns);
    }
}

static void take_until(struct slicer *slicer, int64_t end_ns, struct slice *slice) {
    take_operations(slicer, &slicer->analysis->operations, &slicer->next_timed, end_ns, slice);
    take_operations(slicer, &slicer->analysis->untimed, &slicer->next_untimed, end_ns, slice);
    const struct rollup *rollup = &slicer->rollups.rollup;
    for (; slicer->has_rollup && rollup->interval.start_ns < end_ns;
         slicer->has_rollup = rollups_next(&slicer->rollups)) {
        struct shape_tally *shape = &slice->shapes.items[rollup->activity->by_shape->index];
        tally_add_rollup(&shape->tally, slicer->context, rollup);
        memory_require(distribution_merge(&shape->folded, &rollup->timed));
    }
}

static void release(void *value) {
    struct slice *slice = value;
    ARRAY_EACH (shape, slice->shapes)
        shape_tally_clear(shape);
    ARRAY_FREE(slice->shapes);
}

static void compute_whole(struct analysis *analysis, void *value) {
    struct slice *slice = value;
    struct slicer slicer = slicer_begin(analysis, slice);
    slice->interval = analysis->selection;
    take_until(&slicer, INT64_MAX, slice);
}

const struct slice *slice_of_whole(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(struct slice), compute_whole, release};
    return analysis_get(analysis, &PART);
}

void slices_visit(struct analysis *analysis, void (*visit)(const struct slice *, void *context),
                  void *context) {
    int64_t every_ns = analysis->filter->every_ns;
    struct interval whole = analysis->selection;
    if (every_ns == UNKNOWN) {
        visit(slice_of_whole(analysis), context);
        return;
    }
    if ((whole.end_ns - whole.start_ns) / every_ns > MOST_SLICES) {
        session_fail(analysis->session, "--every would make over 100,000 intervals; raise it");
        return;
    }
    struct slice slice = {.interval.end_ns = whole.start_ns};
    struct slicer slicer = slicer_begin(analysis, &slice);
    for (bool last = false; !last;) {
        int64_t start_ns = slice.interval.end_ns;
        last = whole.end_ns - start_ns <= every_ns;
        slice.interval = (struct interval){start_ns, last ? whole.end_ns : start_ns + every_ns};
        take_until(&slicer, last ? INT64_MAX : slice.interval.end_ns, &slice);
        visit(&slice, context);
        ARRAY_EACH (shape, slice.shapes)
            shape_tally_clear(shape);
    }
    release(&slice);
}

void shape_tally_merge(struct shape_tally *into, const struct shape_tally *from) {
    into->activity = into->activity ? into->activity : from->activity;
    tally_merge(&into->tally, &from->tally);
    memory_require(distribution_merge(&into->folded, &from->folded));
    into->peak_gbps = fmax(into->peak_gbps, from->peak_gbps);
    ARRAY_RESERVE(into->durations, into->durations.count + from->durations.count);
    ARRAY_EACH (duration_ns, from->durations)
        ARRAY_PUSH(into->durations, *duration_ns);
}

void shape_tally_clear(struct shape_tally *tally) {
    tally_clear(&tally->tally);
    distribution_clear(&tally->folded);
    ARRAY_FREE(tally->durations);
    tally->peak_gbps = 0;
}

struct tally slice_tally(const struct slice *slice) {
    struct tally sum = {0};
    ARRAY_EACH (shape, slice->shapes)
        tally_merge(&sum, &shape->tally);
    return sum;
}

struct tally slice_tally_of_kind(const struct slice *slice, enum operation_kind kind) {
    struct tally sum = {0};
    ARRAY_EACH (shape, slice->shapes)
        if (shape->activity->kind == kind)
            tally_merge(&sum, &shape->tally);
    return sum;
}

int64_t slice_calls(const struct slice *slice) {
    int64_t calls = 0;
    ARRAY_EACH (shape, slice->shapes)
        calls += shape->tally.calls;
    return calls;
}

static double percentile(const struct shape_tally *tally, double share) {
    if (tally->folded.count)
        return distribution_quantile(&tally->folded, share);
    const duration_list *sorted = &tally->durations;
    return sorted->count ? (double)quantile_of_sorted(sorted->items, sorted->count, share) : NAN;
}

struct percentiles shape_tally_percentiles(struct shape_tally *tally) {
    if (tally->folded.count) {
        ARRAY_EACH (duration_ns, tally->durations)
            memory_require(distribution_add(&tally->folded, *duration_ns));
        tally->durations.count = 0;
    }
    SORT_BY_KEY(tally->durations);
    return (struct percentiles){percentile(tally, 0.5), percentile(tally, 0.95),
                                percentile(tally, 0.99)};
}
