#include "analyzer/rules/series.h"

enum { LEAST_LAUNCHES = 16 };

static bool is_comparable(const struct operation *op) {
    return !(op->flags & (OPERATION_FIRST_LAUNCH | OPERATION_INTERLEAVED));
}

series_list series_gather(const struct steady_state *steady, const shape_time_list *times) {
    series_list list = {0};
    size_t *numbers = memory_zeroed(times->count, sizeof *numbers);
    size_t steps = steady->steps->steady_count;
    ARRAY_EACH (time, *times) {
        if (time->launches < LEAST_LAUNCHES || (double)time->improvable_ns < steady->least_ns)
            continue;
        ARRAY_PUSH(list, (struct series){.activity = time->activity});
        numbers[time - times->items] = list.count;
    }
    for (size_t i = 0; list.count && i < steady->operations.count; i++) {
        const struct operation *op = &steady->operations.items[i];
        size_t number = numbers[op->site->activity->by_shape->index];
        if (number && is_comparable(op))
            ARRAY_PUSH(list.items[number - 1].durations, operation_running_ns(op));
    }
    ARRAY_EACH (series, list) {
        /* The first launch may be missing. */
        size_t count = series->durations.count;
        series->launches_each_step =
            steps && (count + 1) % steps <= 1 ? MAX((count + (count % steps > 0)) / steps, 1) : 1;
    }
    free(numbers);
    return list;
}

void series_clear(series_list *list) {
    ARRAY_EACH (series, *list)
        ARRAY_FREE(series->durations);
    ARRAY_FREE(*list);
}

const struct operation *series_launch(const struct steady_state *steady,
                                      const struct series *series, size_t index) {
    const struct operation *op = steady->operations.items;
    while (op->site->activity->by_shape != series->activity->by_shape || !is_comparable(op) ||
           index-- > 0)
        op++;
    return op;
}
