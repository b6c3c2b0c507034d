#include "analyzer/analysis/steps.h"

#include "analyzer/analysis/steps.sql.h"
#include "analyzer/trace/checked.h"
#include "analyzer/trace/sort.h"
#include "analyzer/trace/statistics.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 100000, MOST_TRIES = 6, LEAST_UNNAMED = 3, LEAST_RECURRENCES = 4 };

/* A range or kernel that may mark the steps. Steps are cut where its instances start, on the host's
 * clock. */
struct candidate {
    const char *marker;
    bool is_named; /* Called a step or the like, and so believed even if irregular. */
    int64_t covered_ns;
    ARRAY(struct interval) instances;
};

static struct spread spread_of_steps(const struct steps *steps, bool of_operations) {
    duration_list values = {0};
    ARRAY_EACH (step, steps->list)
        ARRAY_PUSH(values, of_operations ? step->operations : step->end_ns - step->start_ns);
    struct spread spread = statistics_spread(values.items, values.count);
    ARRAY_FREE(values);
    return spread;
}

static void fill_steps(const struct trace *trace, const struct candidate *candidate,
                       struct steps *steps) {
    const struct interval *cuts = candidate->instances.items;
    size_t count = candidate->instances.count, at = 0;
    int64_t period_ns = (cuts[count - 1].start_ns - cuts[0].start_ns) / (int64_t)(count - 1);
    int64_t end_ns = MAX(cuts[count - 1].end_ns, cuts[count - 1].start_ns + period_ns);
    struct step *all = memory_zeroed(count, sizeof *all);
    ARRAY_EACH (op, trace->operations) {
        int64_t moment_ns = operation_submitted_ns(op);
        if (moment_ns < cuts[0].start_ns || moment_ns > end_ns)
            continue;
        if (moment_ns < cuts[at].start_ns || (at + 1 < count && moment_ns >= cuts[at + 1].start_ns))
            at = COUNT_BELOW(candidate->instances, moment_ns + 1) - 1;
        struct step *step = &all[at];
        step->start_ns = step->operations ? step->start_ns : op->start_ns;
        step->end_ns = step->operations++ ? MAX(step->end_ns, op->end_ns) : op->end_ns;
        step->total_ns += op->duration_ns;
    }
    for (size_t i = 0; i < count; i++) {
        if (!all[i].operations)
            continue;
        if (steps->list.count)
            all[i].start_ns = steps->list.items[steps->list.count - 1].end_ns;
        all[i].end_ns = MAX(all[i].end_ns, all[i].start_ns);
        ARRAY_PUSH(steps->list, all[i]);
    }
    free(all);
}

/* Warm-up is the leading steps that are far slower than usual, or only partly there. */
static void mark_steady_state(struct steps *steps) {
    struct step *list = steps->list.items;
    size_t first = 0, end = steps->list.count;
    struct spread time = spread_of_steps(steps, false);
    int64_t usual = spread_of_steps(steps, true).median;
    double slow_ns = (double)time.median + MAX((double)time.median / 2, 5 * (double)time.deviation);
    while (first < end / 2 && ((double)(list[first].end_ns - list[first].start_ns) > slow_ns ||
                               2 * list[first].operations < usual))
        first++;
    if (end - first > 1 && 2 * list[end - 1].operations < usual)
        end--;
    for (size_t i = first; i < end; i++)
        list[i].is_steady = true;
    steps->warm_up_count = first;
    steps->steady_count = end - first;
    steps->steady = (struct interval){list[first].start_ns, list[end - 1].end_ns};
}

/* A loop must hold half of the operations and half of their time. If its range is not named like a
 * step, the steady steps alone must, and three quarters of them must launch within 20% of the
 * median. */
static bool is_loop(const struct trace *trace, const struct steps *steps, bool is_named) {
    struct interval loop = steps->steady;
    if (is_named)
        loop.start_ns = steps->list.items[0].start_ns;
    int64_t inside_ns = 0, all_ns = 0, usual = spread_of_steps(steps, true).median;
    size_t inside = 0, alike = 0;
    ARRAY_EACH (step, steps->list)
        alike += step->is_steady && llabs(step->operations - usual) <= usual / 5;
    ARRAY_EACH (op, trace->operations) {
        bool is_inside = op->start_ns >= loop.start_ns && op->start_ns <= loop.end_ns;
        inside += is_inside;
        inside_ns += is_inside ? op->duration_ns : 0;
        all_ns += op->duration_ns;
    }
    return 2 * inside_ns >= all_ns && 2 * inside >= trace->operations.count &&
           (is_named || 4 * alike >= 3 * steps->steady_count);
}

static bool try_candidate(const struct trace *trace, const struct candidate *candidate,
                          struct steps *steps) {
    struct steps found = {.marker = candidate->marker};
    fill_steps(trace, candidate, &found);
    if (found.list.count >= (candidate->is_named ? 2 : LEAST_UNNAMED))
        mark_steady_state(&found);
    if (found.steady_count && is_loop(trace, &found, candidate->is_named))
        *steps = found;
    else
        ARRAY_FREE(found.list);
    return steps->marker;
}

static bool is_step_name(const char *name) {
    return strcasestr(name, "step") || strcasestr(name, "iter") || strcasestr(name, "batch");
}

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return a->is_named != b->is_named ? b->is_named - a->is_named
                                      : COMPARE(b->covered_ns, a->covered_ns);
}

/* Ranges of one name that overlap, as on several threads, are not a loop. */
static bool follow_one_another(struct candidate *candidate) {
    size_t count = candidate->instances.count, overlaps = 0;
    if (count < 2 || count > MOST_STEPS)
        return false;
    SORT_BY_KEY(candidate->instances);
    for (size_t i = 1; i < count; i++)
        overlaps += candidate->instances.items[i].start_ns <
                    candidate->instances.items[i - 1].end_ns - NS_PER_US;
    return 4 * overlaps < count;
}

static bool find_in_ranges(const struct trace *trace, struct steps *steps) {
    size_t count = trace->range_families.count;
    struct candidate *candidates = memory_zeroed(count, sizeof *candidates);
    int64_t total_ns = 0;
    sqlite3_stmt *row = session_query(trace->session, SQL_STEP_RANGES, NO_VALUES);
    while (session_step(trace->session, row)) {
        struct interval open = {0};
        const struct range *range = checked_range(trace, row, &total_ns, &open);
        if (!range)
            continue;
        struct candidate *candidate = &candidates[range->family->index];
        if (!candidate->marker)
            candidate->is_named = is_step_name(range->name);
        candidate->marker = range->family->label;
        candidate->covered_ns += open.end_ns - open.start_ns;
        if (candidate->instances.count <= MOST_STEPS)
            ARRAY_PUSH(candidate->instances, open);
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    for (size_t i = 0, tries = 0; i < count; i++) {
        if (!steps->marker && tries < MOST_TRIES && follow_one_another(&candidates[i]))
            tries += !try_candidate(trace, &candidates[i], steps);
        ARRAY_FREE(candidates[i].instances);
    }
    free(candidates);
    return steps->marker;
}

struct recurrence {
    const struct activity_group *shape;
    size_t count, first, last, stride, repeats; /* Positions, and how often a stride recurred. */
};

static int compare_recurrences(const void *left, const void *right) {
    const struct recurrence *a = left, *b = right;
    return a->count != b->count ? COMPARE(a->count, b->count) : COMPARE(a->first, b->first);
}

/* Without ranges, a kernel marks the steps. It must recur every so many operations through most of
 * the run, and the rarest such kernel marks the outermost loop. */
static void find_in_kernels(const struct trace *trace, struct steps *steps) {
    size_t total = trace->operations.count, count = trace->shapes.count;
    struct recurrence *all = memory_zeroed(count, sizeof *all);
    for (size_t i = 0; i < total; i++) {
        const struct activity_group *shape = trace->operations.items[i].site->activity->by_shape;
        struct recurrence *r = &all[shape->index];
        size_t stride = r->count ? i - r->last : 0;
        r->repeats += r->count > 1 && 10 * stride <= 11 * r->stride && 10 * stride >= 9 * r->stride;
        *r = (struct recurrence){shape, r->count + 1, r->count ? r->first : i,
                                 i,     stride,       r->repeats};
    }
    qsort(all, count, sizeof *all, compare_recurrences);
    for (size_t i = 0, tries = 0; i < count && tries < MOST_TRIES && !steps->marker; i++) {
        const struct recurrence *r = &all[i];
        if (r->count < LEAST_RECURRENCES || r->count > MOST_STEPS ||
            3 * r->repeats < 2 * (r->count - 2) || 4 * (r->last - r->first + r->stride) < 3 * total)
            continue;
        /* One operation over and over has no steps, unless it is a whole graph. */
        if (r->last - r->first < 2 * (r->count - 1) && r->shape->activity->kind != OPERATION_GRAPH)
            continue;
        struct candidate candidate = {.marker = r->shape->activity->name};
        ARRAY_EACH (op, trace->operations)
            if (op->site->activity->by_shape == r->shape)
                ARRAY_PUSH(candidate.instances, (struct interval){operation_submitted_ns(op),
                                                                  operation_submitted_ns(op)});
        SORT_BY_KEY(candidate.instances);
        tries += candidate.instances.count > 1 && !try_candidate(trace, &candidate, steps);
        ARRAY_FREE(candidate.instances);
    }
    free(all);
}

/* If the trace holds just one numbered step, a kernel that recurs marks layers and not steps. */
static bool is_one_step(const struct trace *trace) {
    size_t inside = 0;
    ARRAY_EACH (op, trace->operations) {
        const struct range *range = op->site->range;
        inside += range && range->family->brief != range->family->label;
    }
    return 2 * inside > trace->operations.count;
}

struct steps steps_find(const struct trace *trace) {
    struct steps steps = {.steady = ALL_TIME};
    /* A step's length is unknown if parts of the run were not timed. */
    if (trace->windows.list.count > 1 || trace->has_spot_checks ||
        trace->untimed.count > trace->operations.count / 10)
        return steps;
    steps.from_ranges = find_in_ranges(trace, &steps);
    if (!steps.from_ranges && !trace->filter->kernel && !is_one_step(trace))
        find_in_kernels(trace, &steps);
    return steps;
}

void steps_clear(struct steps *steps) {
    ARRAY_FREE(steps->list);
}

double steps_mean_ns(const struct steps *steps) {
    return steps->steady_count ? (double)(steps->steady.end_ns - steps->steady.start_ns) /
                                     (double)steps->steady_count
                               : NAN;
}
