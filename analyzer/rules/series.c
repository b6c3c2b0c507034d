#include "analyzer/rules/series.h"

#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/shape_waste.h"

enum { LEAST_LAUNCHES = 16 };

static bool is_comparable(const struct operation *op) {
    return !(op->flags & (OPERATION_FIRST_LAUNCH | OPERATION_INTERLEAVED));
}

static void compute(struct analysis *analysis, void *value) {
    series_list *list = value;
    struct rule_context context = rule_context_of(analysis);
    const shape_times *times = shape_times_of(analysis);
    size_t *numbers = memory_zeroed(times->count, sizeof *numbers);
    size_t steps = context.steps->steady_count;
    ARRAY_EACH (time, *times) {
        if (time->launches < LEAST_LAUNCHES || (double)time->improvable_ns < context.least_ns)
            continue;
        ARRAY_PUSH(*list, (struct series){.activity = time->activity});
        numbers[time - times->items] = list->count;
    }
    for (size_t i = 0; list->count && i < context.operations.count; i++) {
        const struct operation *op = &context.operations.items[i];
        size_t number = numbers[op->site->activity->by_shape->index];
        if (number && is_comparable(op))

            ARRAY_PUSH(list->items[number - 1].durations, operation_running_ns(op));
    }
    ARRAY_EACH (series, *list) {
        /* The first launch may be missing. */
        size_t count = series->durations.count;
        series->each_step =
            steps && (count + 1) % steps <= 1 ? MAX((count + (count % steps > 0)) / steps, 1) : 1;
    }
    free(numbers);
}

static void release(void *value) {
    series_list *list = value;
    ARRAY_EACH (series, *list)
        ARRAY_FREE(series->durations);
    ARRAY_FREE(*list);
}

const series_list *series_of(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(series_list), compute, release};
    return analysis_get(analysis, &PART);
}

const struct operation *series_launch(const struct rule_context *context,
                                      const struct series *series, size_t index) {
    const struct operation *op = context->operations.items;
    while (op->site->activity->by_shape != series->activity->by_shape || !is_comparable(op) ||
           index-- > 0)
        op++;
    return op;
}

char *series_condition(const struct rule_context *context, const struct series *series) {
    const int64_t *grid = series->activity->shape.grid;
    if (grid[0] == UNKNOWN)
        return memory_copy_text("");
    char *test = rule_query(context, SQL_EVIDENCE_OF_GRID, (long long)grid[0], (long long)grid[1],
                            (long long)grid[2]);
    char *condition = memory_format(" %s", test);
    free(test);
    return condition;
}
