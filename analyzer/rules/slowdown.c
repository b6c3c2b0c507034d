/* One kernel and shape gets slower as the run goes on. */
#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/series.h"

#define LEAST_RISE 0.1

enum { QUARTERS = 4 };

static double mean_of(const int64_t *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i];
    return sum / (double)count;
}

/* A quarter is whole steps, so that each has the same mix of inputs. */
static bool rises(const struct series *series, size_t length, struct spread quarters[QUARTERS]) {
    size_t count = series->durations.count;
    for (size_t i = 0; i < QUARTERS; i++) {
        size_t first = i + 1 < QUARTERS ? i * length : count - length;
        quarters[i] = spread_of(series->durations.items + first, length);
        if (i > 0 &&
            (double)quarters[i].median < (1 - LEAST_RISE / 2) * (double)quarters[i - 1].median)
            return false;
    }
    int64_t rise_ns = quarters[QUARTERS - 1].median - quarters[0].median;
    return (double)rise_ns > LEAST_RISE * (double)quarters[0].median &&
           rise_ns / 3 > quarters[0].deviation && rise_ns > TIMING_FLOOR_NS;
}

static void examine(struct rule_context *context, const struct series *series) {
    size_t count = series->durations.count;
    size_t length = count / series->each_step / QUARTERS * series->each_step;
    struct spread quarters[QUARTERS];
    if (!length || !rises(series, length, quarters))
        return;
    const struct operation *first = series_launch(context, series, 0);
    const struct operation *last = series_launch(context, series, count - 1);
    if (2 * (double)(last->end_ns - first->start_ns) < context->span_ns)
        return;
    const int64_t *ns = series->durations.items;
    double at_first_ns = mean_of(ns, MAX(length / 4 / series->each_step, 1) * series->each_step);
    char *condition = series_condition(context, series);
    rule_report(
        context,
        (struct finding){
            .location = memory_copy_text(series->activity->name),
            .is_kernel = true,
            .ceiling_ns = (mean_of(ns, count) - at_first_ns) * (double)count,
            .evidence = memory_format(
                "Its median rose from %s in the first quarter of %s to %s in the last, with the "
                "same shape.",
                words_duration((double)quarters[0].median).text,
                words_counted((double)count, "launch").text,
                words_duration((double)quarters[QUARTERS - 1].median).text),
            .recommendation = memory_copy_text(
                "If other kernels slow down too, check for throttling (nvidia-smi -q -d "
                "PERFORMANCE). If not, its input grows or fragments: bound, sort or compact it."),
            .query = rule_query(context, SQL_EVIDENCE_DRIFT, series->activity->name, condition),
            .example = example_of(last),
        });
    free(condition);
}

void rule_slowdown(struct rule_context *context) {
    const series_list *list = series_of(context->analysis);
    ARRAY_EACH (series, *list)
        examine(context, series);
}
