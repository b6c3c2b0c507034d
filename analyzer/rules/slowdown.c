/* One kernel and shape gets slower as the run goes on. */
#include "analyzer/rules/kernel_kinds.h"
#include "analyzer/rules/rule.h"

#define LEAST_RISE 0.1

enum { QUARTERS = 4 };

struct trend {
    size_t quarter;            /* Its launches. 0 if the series is too short to have a trend. */
    int64_t first_ns, last_ns; /* The medians of the first and last quarters. */
    bool rises;
};

static double mean_of(const int64_t *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i];
    return sum / (double)count;
}

/* Each quarter holds whole steps, so that all four have the same mix of inputs. */
static struct trend trend_of(const duration_list *durations, size_t launches_each_step) {
    size_t count = durations->count;
    size_t length = count / launches_each_step / QUARTERS * launches_each_step;
    if (!length)
        return (struct trend){0};
    struct spread quarters[QUARTERS];
    bool falls = false;
    for (size_t i = 0; i < QUARTERS; i++) {
        size_t first = i + 1 < QUARTERS ? i * length : count - length;
        quarters[i] = statistics_spread(durations->items + first, length);
        falls |= i > 0 &&
                 (double)quarters[i].median < (1 - LEAST_RISE / 2) * (double)quarters[i - 1].median;
    }
    int64_t first_ns = quarters[0].median, last_ns = quarters[QUARTERS - 1].median;
    int64_t rise_ns = last_ns - first_ns;
    return (struct trend){length, first_ns, last_ns,
                          !falls && (double)rise_ns > LEAST_RISE * (double)first_ns &&
                              rise_ns / 3 > quarters[0].deviation && rise_ns > TIMING_FLOOR_NS};
}

static bool lasts(const struct steady_state *steady, const struct series *series) {
    const struct launch_context *first = series->launches.items;
    const struct launch_context *last = first + series->launches.count - 1;
    return 2 * (double)(last->op->end_ns - first->op->start_ns) >= steady->span_ns;
}

/* Whether the launches that end the run differ from those that start it, in where they come from or
 * in sharing the device. */
static bool mix_changes(const struct series *series, size_t quarter) {
    struct map balances = {0};
    for (size_t i = 0; i < 2 * quarter; i++) {
        const struct launch_context *launch =
            &series->launches.items[i < quarter ? i : series->launches.count - 1 - (i - quarter)];
        struct launch_origin origin = series_origin(launch);
        const void *key[] = {origin.location, origin.range, launch->is_overlapped ? series : NULL};
        int64_t *balance = memory_check(map_put(&balances, key, sizeof key, sizeof *balance, NULL));
        *balance += i < quarter ? -1 : 1;
    }
    size_t moved = 0;
    MAP_EACH (int64_t, balance, &balances)
        moved += (size_t)MAX(*balance, 0);
    map_clear(&balances);
    return 4 * moved > quarter;
}

/* A slower device slows most kernels down, though not all alike. */
static void judge_others(const struct rule_input *input, const struct trend *trends,
                         const struct series *series, struct slowdown_evidence *evidence) {
    size_t others = 0, slower = 0;
    ARRAY_EACH (other, input->series) {
        const struct trend *trend = &trends[other - input->series.items];
        if (other == series || other->activity->device != series->activity->device ||
            !trend->quarter ||
            kernel_work_follows_data(analysis_categories(input->analysis), other->activity))
            continue;
        others++;
        slower += (double)trend->last_ns > (1 + LEAST_RISE / 2) * (double)trend->first_ns;
    }
    evidence->others = !others               ? OTHERS_UNKNOWN
                       : 2 * slower > others ? OTHERS_SLOW_DOWN
                       : 2 * slower < others ? OTHERS_KEEP_SPEED
                                             : OTHERS_UNKNOWN;
}

static struct finding finding_of(const struct series *series, const struct trend *trend) {
    const int64_t *ns = series->durations.items;
    size_t count = series->durations.count, each_step = series->launches_each_step;
    double at_first_ns = mean_of(ns, MAX(trend->quarter / 4 / each_step, 1) * each_step);
    return (struct finding){
        .ceiling_ns = (mean_of(ns, count) - at_first_ns) * (double)count,
        .place = {PLACE_OPERATION, series->activity->name},
        .example = finding_example_of(series->launches.items[count - 1].op),
        .evidence.slowdown = {series->activity, trend->first_ns, trend->last_ns, OTHERS_UNKNOWN},
    };
}

void rule_slowdown(const struct rule_input *input, struct findings *found) {
    struct trend *trends = memory_zeroed(input->series.count, sizeof *trends);
    ARRAY_EACH (series, input->series)
        if (series->launches.count && lasts(input->steady, series))
            trends[series - input->series.items] =
                trend_of(&series->durations, series->launches_each_step);
    ARRAY_EACH (series, input->series) {
        const struct trend *trend = &trends[series - input->series.items];
        if (!trend->rises ||
            kernel_work_follows_data(analysis_categories(input->analysis), series->activity) ||
            mix_changes(series, trend->quarter))
            continue;
        struct finding finding = finding_of(series, trend);
        judge_others(input, trends, series, &finding.evidence.slowdown);
        ARRAY_PUSH(found->list, finding);
    }
    free(trends);
}
