/* A few launches of one kernel and shape take far longer than the rest. */
#include "analyzer/rules/kernel_kinds.h"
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

struct context_count {
    size_t launches, slow;
};

/* The launches of a series by their origin, by the kernel before them, and by their stream. */
struct contexts {
    struct map origins, predecessors, streams;
};

static struct context_count *count_of(struct map *map, const void *key, size_t size) {
    return memory_check(map_put(map, key, size, sizeof(struct context_count), NULL));
}

enum { ORIGIN, PREDECESSOR, STREAM, CONTEXT_KINDS };

static void find_counts(struct contexts *contexts, const struct launch_context *launch,
                        struct context_count *counts[CONTEXT_KINDS]) {
    struct launch_origin origin = series_origin(launch);
    counts[ORIGIN] = count_of(&contexts->origins, &origin, sizeof origin);
    counts[PREDECESSOR] = count_of(&contexts->predecessors, &launch->after, sizeof launch->after);
    counts[STREAM] = count_of(&contexts->streams, &launch->op->site->stream, sizeof(int64_t));
}

static struct contexts contexts_of(const struct series *series, double limit_ns) {
    struct contexts contexts = {0};
    for (size_t i = 0; i < series->launches.count; i++) {
        struct context_count *counts[CONTEXT_KINDS];
        find_counts(&contexts, &series->launches.items[i], counts);
        for (int kind = 0; kind < CONTEXT_KINDS; kind++) {
            counts[kind]->launches++;
            counts[kind]->slow += (double)series->durations.items[i] > limit_ns;
        }
    }
    return contexts;
}

/* Where most launches are slow, they have more work. A launch that shared the device lost time to
 * work that had to be done anyway. */
static bool is_explained(struct contexts *contexts, const struct launch_context *launch) {
    struct context_count *counts[CONTEXT_KINDS];
    find_counts(contexts, launch, counts);
    for (int kind = 0; kind < CONTEXT_KINDS; kind++)
        if (2 * counts[kind]->slow > counts[kind]->launches &&
            (kind == ORIGIN || counts[kind]->launches > 1))
            return true;
    return launch->is_overlapped;
}

static void examine(const struct steady_state *steady, const struct series *series,
                    struct findings *found) {
    const int64_t *ns = series->durations.items;
    struct spread spread = statistics_spread(ns, series->durations.count);
    double median_ns = (double)spread.median, excess_ns = 0;
    double limit_ns =
        median_ns + fmax(fmax(OUTLIER_DEVIATIONS * (double)spread.deviation, median_ns / 2),
                         2 * (double)TIMING_FLOOR_NS);
    size_t outliers = 0, worst = 0, slow = 0;
    for (size_t i = 0; i < series->durations.count; i++)
        slow += (double)ns[i] > limit_ns;
    if (!slow)
        return;
    struct contexts contexts = contexts_of(series, limit_ns);
    for (size_t i = 0; i < series->durations.count; i++) {
        if ((double)ns[i] <= limit_ns || recurs_by_step(series, i) ||
            is_explained(&contexts, &series->launches.items[i]))
            continue;
        worst = !outliers++ || ns[i] > ns[worst] ? i : worst;
        excess_ns += (double)ns[i] - median_ns;
    }
    map_clear(&contexts.origins);
    map_clear(&contexts.predecessors);
    map_clear(&contexts.streams);
    /* Over a quarter of the launches are not outliers, but a second problem size or a drift. */
    if (!outliers || 4 * outliers > series->durations.count || excess_ns < steady->least_ns)
        return;
    ARRAY_PUSH(found->list, (struct finding){
                                .ceiling_ns = excess_ns,
                                .place = {PLACE_OPERATION, series->activity->name},
                                .example = finding_example_of(series->launches.items[worst].op),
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
        if (!kernel_work_follows_data(analysis_categories(input->analysis), series->activity))
            examine(input->steady, series, found);
}
