/* One kernel and shape gets slower as the run goes on. */
#include "analyzer/rules/rule.h"

#define LEAST_RISE 0.1

enum { QUARTERS = 4 };

static double mean_of(const int64_t *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i];
    return sum / (double)count;
}

/* Each quarter holds whole steps, so that all four have the same mix of inputs. */
static bool rises(const struct series *series, size_t length, struct spread quarters[QUARTERS]) {
    size_t count = series->durations.count;
    for (size_t i = 0; i < QUARTERS; i++) {
        size_t first = i + 1 < QUARTERS ? i * length : count - length;
        quarters[i] = statistics_spread(series->durations.items + first, length);
        if (i > 0 &&
            (double)quarters[i].median < (1 - LEAST_RISE / 2) * (double)quarters[i - 1].median)
            return false;
    }
    int64_t rise_ns = quarters[QUARTERS - 1].median - quarters[0].median;
    return (double)rise_ns > LEAST_RISE * (double)quarters[0].median &&
           rise_ns / 3 > quarters[0].deviation && rise_ns > TIMING_FLOOR_NS;
}

static void examine(const struct steady_state *steady, const struct series *series,
                    struct findings *found) {
    size_t count = series->durations.count;
    size_t length = count / series->launches_each_step / QUARTERS * series->launches_each_step;
    struct spread quarters[QUARTERS];
    if (!length || !rises(series, length, quarters))
        return;
    const struct operation *first = series_launch(steady, series, 0);
    const struct operation *last = series_launch(steady, series, count - 1);
    if (2 * (double)(last->end_ns - first->start_ns) < steady->span_ns)
        return;
    const int64_t *ns = series->durations.items;
    double at_first_ns =
        mean_of(ns, MAX(length / 4 / series->launches_each_step, 1) * series->launches_each_step);
    ARRAY_PUSH(found->list, (struct finding){
                                .ceiling_ns = (mean_of(ns, count) - at_first_ns) * (double)count,
                                .place = {PLACE_OPERATION, series->activity->name},
                                .example = finding_example_of(last),
                                .evidence.slowdown = {series->activity, count, quarters[0].median,
                                                      quarters[QUARTERS - 1].median},
                            });
}

void rule_slowdown(const struct rule_input *input, struct findings *found) {
    ARRAY_EACH (series, input->series)
        examine(input->steady, series, found);
}
