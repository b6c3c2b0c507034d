/* A few launches of one kernel and shape take far longer than the rest. */
#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/series.h"

#include <math.h>

/* Six standard deviations, had the durations been normal. */
#define OUTLIER_DEVIATIONS (6 * DEVIATIONS_IN_A_MAD)

static bool is_like(const struct series *series, size_t index, size_t other) {
    const int64_t *ns = series->durations.items;
    return other < series->durations.count && llabs(ns[index] - ns[other]) <= ns[index] / 4;
}

/* One that is as slow at the same point of a neighbouring step simply has more to do there. */
static bool recurs_by_step(const struct series *series, size_t index) {
    size_t period = series->each_step;
    bool has_before = index >= period, has_after = index + period < series->durations.count;
    return period > 1 && (!has_before || is_like(series, index, index - period)) &&
           (!has_after || is_like(series, index, index + period));
}

static void examine(struct rule_context *context, const struct series *series) {
    const int64_t *ns = series->durations.items;
    struct spread spread = spread_of(ns, series->durations.count);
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
    /* So many are a second size of problem, or a drift. */
    if (!outliers || 4 * outliers > series->durations.count || excess_ns < context->least_ns)
        return;
    char *condition = series_condition(context, series);
    rule_report(
        context,
        (struct finding){
            .location = memory_copy_text(series->activity->name),
            .is_kernel = true,
            .ceiling_ns = excess_ns,
            .evidence = memory_format(
                "%s of %s with one shape took over %s, and the longest %s; the median is %s.",
                words_count((double)outliers).text,
                words_counted((double)series->durations.count, "launch").text,
                words_duration(limit_ns).text, words_duration((double)ns[worst]).text,
                words_duration(median_ns).text),
            .recommendation = memory_copy_text(
                "See what the slow launches share: larger inputs, managed memory that must "
                "migrate, "
                "or another process on the GPU. Even out the input, or prefetch it."),
            .query = rule_query(context, SQL_EVIDENCE_OUTLIERS, series->activity->name,
                                (long long)limit_ns, condition),
            .example = example_of(series_launch(context, series, worst)),
        });
    free(condition);
}

void rule_unstable_kernel(struct rule_context *context) {
    const series_list *list = series_of(context->analysis);
    ARRAY_EACH (series, *list)
        examine(context, series);
}
