/* A few launches of one kernel and shape take far longer than the rest. */
#include "analyzer/rules/rule.h"

#include <math.h>

/* Six standard deviations, had the durations been normal. */
#define OUTLIER_DEVIATIONS (6 * DEVIATIONS_IN_A_MAD)

static bool is_like(const struct series *series, size_t index, size_t other) {
    const int64_t *ns = series->durations.items;
    return other < series->durations.count && llabs(ns[index] - ns[other]) <= ns[index] / 4;
}

/* A launch that is as slow at the same point of the neighbouring steps simply has more work. */
static bool recurs_by_step(const struct series *series, size_t index) {
    size_t period = series->launches_each_step;
    bool has_before = index >= period, has_after = index + period < series->durations.count;
    return period > 1 && (!has_before || is_like(series, index, index - period)) &&
           (!has_after || is_like(series, index, index + period));
}

static void examine(const struct steady_state *steady, const struct series *series,
                    struct findings *found) {
    const int64_t *ns = series->durations.items;
    struct spread spread = statistics_spread(ns, series->durations.count);
    double median_ns = (double)spread.median, excess_ns = 0;
    double limit_ns =
        median_ns + fmax(fmax(OUTLIER_DEVIATIONS * (double)spread.deviation, median_ns / 2),
                         2 * (double)TIMING_FLOOR_NS);
    size_t outliers = 0, worst = 0;
    for (size_t i = 0; i < series->durations.count; i++) {
        if ((double)ns[i] <= limit_ns || recurs_by_step(series, i))
            continue;
        worst = !outliers++ || ns[i] > ns[worst] ? i : worst;
        excess_ns += (double)ns[i] - median_ns;
    }
    /* Over a quarter of the launches are not outliers, but a second problem size or a drift. */
    if (!outliers || 4 * outliers > series->durations.count || excess_ns < steady->least_ns)
        return;
    ARRAY_PUSH(found->list, (struct finding){
                                .ceiling_ns = excess_ns,
                                .place = {PLACE_OPERATION, series->activity->name},
                                .example = finding_example_of(series_launch(steady, series, worst)),
                                .evidence.unstable_kernel = {.activity = series->activity,
                                                             .launches = series->durations.count,
                                                             .outliers = outliers,
                                                             .median_ns = median_ns,
                                                             .limit_ns = limit_ns,
                                                             .longest_ns = (double)ns[worst]},
                            });
}

void rule_unstable_kernel(const struct rule_input *input, struct findings *found) {
    ARRAY_EACH (series, input->series)
        examine(input->steady, series, found);
}
