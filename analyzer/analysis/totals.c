#include "analyzer/analysis/totals.h"

#include "analyzer/trace/sort.h"

#include <math.h>
#include <string.h>

enum { MOST_PERIODS = 100000 };

/* A shorter copy's time is mostly fixed cost and clock resolution. */
#define SHORTEST_RATED_COPY_NS (2 * TIMING_FLOOR_NS)

struct totals_reader {
    const struct trace *trace;
    const struct tally_model *model;
    size_t next_timed, next_untimed;
    struct rollup_cursor rollups;
    bool has_rollup;
};

static struct totals_reader reader_begin(const struct trace *trace, const struct tally_model *model,
                                         struct totals *totals) {
    struct totals_reader reader = {.trace = trace, .model = model};
    reader.rollups = rollups_begin(trace);
    reader.has_rollup = rollups_next(&reader.rollups);
    totals->shapes.capacity = trace->shapes.count;
    totals->shapes.items = memory_zeroed(totals->shapes.capacity, sizeof *totals->shapes.items);
    ARRAY_EACH (shape, trace->shapes)
        ARRAY_PUSH(totals->shapes, (struct shape_tally){.activity = (*shape)->activity});
    return reader;
}

static void take_operations(const struct totals_reader *reader, const operation_list *list,
                            size_t *next, int64_t end_ns, struct totals *totals) {
    for (; *next < list->count && list->items[*next].start_ns < end_ns; ++*next) {
        const struct operation *op = &list->items[*next];
        struct shape_tally *shape = &totals->shapes.items[op->site->activity->by_shape->index];
        tally_add(&shape->tally, reader->model, op);
        if (op->duration_ns != UNKNOWN && !(op->flags & OPERATION_FIRST_LAUNCH))
            ARRAY_PUSH(shape->durations.exact, op->duration_ns);
        if (op->bytes > 0 && op->duration_ns >= SHORTEST_RATED_COPY_NS &&
            !(op->flags & OPERATION_INTERLEAVED))
            shape->peak_gbps = fmax(shape->peak_gbps, (double)op->bytes / (double)op->duration_ns);
    }
}

static void take_until(struct totals_reader *reader, int64_t end_ns, struct totals *totals) {
    take_operations(reader, &reader->trace->operations, &reader->next_timed, end_ns, totals);
    take_operations(reader, &reader->trace->untimed, &reader->next_untimed, end_ns, totals);
    const struct rollup *rollup = &reader->rollups.rollup;
    for (; reader->has_rollup && rollup->interval.start_ns < end_ns;
         reader->has_rollup = rollups_next(&reader->rollups)) {
        struct shape_tally *shape = &totals->shapes.items[rollup->activity->by_shape->index];
        tally_add_rollup(&shape->tally, reader->model, rollup);
        memory_require(distribution_merge(&shape->durations.folded, &rollup->timed));
    }
}

void totals_clear(struct totals *totals) {
    ARRAY_EACH (shape, totals->shapes)
        shape_tally_clear(shape);
    ARRAY_FREE(totals->shapes);
}

struct totals totals_of_whole(const struct trace *trace, const struct tally_model *model) {
    struct totals totals = {.interval = trace->selection};
    struct totals_reader reader = reader_begin(trace, model, &totals);
    take_until(&reader, INT64_MAX, &totals);
    return totals;
}

void totals_visit_periods(const struct trace *trace, const struct tally_model *model,
                          int64_t every_ns, void (*visit)(const struct totals *totals, void *data),
                          void *data) {
    struct interval whole = trace->selection;
    if ((whole.end_ns - whole.start_ns) / every_ns > MOST_PERIODS) {
        session_fail(trace->session, "--every would make over 100,000 intervals; raise it");
        return;
    }
    struct totals totals = {.interval.end_ns = whole.start_ns};
    struct totals_reader reader = reader_begin(trace, model, &totals);
    for (bool last = false; !last;) {
        int64_t start_ns = totals.interval.end_ns;
        last = whole.end_ns - start_ns <= every_ns;
        totals.interval = (struct interval){start_ns, last ? whole.end_ns : start_ns + every_ns};
        take_until(&reader, last ? INT64_MAX : totals.interval.end_ns, &totals);
        visit(&totals, data);
        ARRAY_EACH (shape, totals.shapes)
            shape_tally_clear(shape);
    }
    totals_clear(&totals);
}

void shape_tally_merge(struct shape_tally *into, const struct shape_tally *from) {
    into->activity = into->activity ? into->activity : from->activity;
    tally_merge(&into->tally, &from->tally);
    duration_set_merge(&into->durations, &from->durations);
    into->peak_gbps = fmax(into->peak_gbps, from->peak_gbps);
}

void shape_tally_clear(struct shape_tally *tally) {
    tally_clear(&tally->tally);
    duration_set_clear(&tally->durations);
    tally->peak_gbps = 0;
}

struct tally totals_sum(const struct totals *totals) {
    struct tally sum = {0};
    ARRAY_EACH (shape, totals->shapes)
        tally_merge(&sum, &shape->tally);
    return sum;
}

struct tally totals_sum_of_kind(const struct totals *totals, enum operation_kind kind) {
    struct tally sum = {0};
    ARRAY_EACH (shape, totals->shapes)
        if (shape->activity->kind == kind)
            tally_merge(&sum, &shape->tally);
    return sum;
}

int64_t totals_calls(const struct totals *totals) {
    int64_t calls = 0;
    ARRAY_EACH (shape, totals->shapes)
        calls += shape->tally.calls;
    return calls;
}
