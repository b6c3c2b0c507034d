/* Finds the loops that the program's ranges mark. */
#include "analyzer/analysis/loop.h"
#include "analyzer/analysis/loop_ranges.sql.h"
#include "analyzer/trace/checked.h"
#include "analyzer/trace/sort.h"
#include "support/pytorch/names.h"

#include <string.h>

struct candidate {
    struct marks marks;
    enum range_role role;
    int64_t covered_ns;
    size_t paths; /* How many differently numbered ranges it has. */
    bool is_in_pass, has_layers, is_numbered;
    /* One of PyTorch's own, in a recording. A step may have several, or have most of its launches
     * in one, and a recording is long enough for its kernels to show the loop. */
    bool is_ignored;
    bool is_optimizer; /* It is called a step, but a real one has one for each optimizer. */
    bool is_function;  /* Only its long calls are known, so it can show layers but not steps. */
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    if ((a->role == ROLE_STEP) != (b->role == ROLE_STEP))
        return a->role == ROLE_STEP ? -1 : 1;
    return COMPARE(b->covered_ns, a->covered_ns);
}

/* Those that are called steps first, and then the outermost. */
static struct candidate *read_candidates(const struct trace *trace) {
    size_t count = trace->range_families.count;
    struct candidate *candidates = memory_zeroed(count, sizeof *candidates);
    ARRAY_EACH (range, trace->ranges) {
        struct candidate *candidate = &candidates[(*range)->family->index];
        candidate->marks = (struct marks){(*range)->family->label, .are_ranges = true};
        candidate->role = (*range)->family->role;
        candidate->paths++;
        candidate->is_ignored = trace->info.is_recorded && pytorch_is_own_range((*range)->name);
        candidate->is_optimizer =
            candidate->role == ROLE_STEP && pytorch_is_own_range((*range)->name);
        candidate->is_numbered = strpbrk((*range)->name, "0123456789");
        for (const struct range *outer = (*range)->parent; outer; outer = outer->parent) {
            candidate->is_in_pass |= outer->family->role == ROLE_PASS;
            candidates[outer->family->index].has_layers |= candidate->role == ROLE_LAYER;
        }
    }
    int64_t total_ns = 0;
    sqlite3_stmt *row = session_query(trace->session, SQL_STEP_RANGES, NO_VALUES);
    while (session_step(trace->session, row)) {
        struct interval open = {0};
        const struct range *range = checked_range(trace, row, &total_ns, &open);
        if (!range || candidates[range->family->index].is_ignored)
            continue;
        struct candidate *candidate = &candidates[range->family->index];
        candidate->is_function = column_integer(row, 3) == RANGE_FUNCTION;
        candidate->covered_ns += open.end_ns - open.start_ns;
        if (candidate->marks.list.count <= LOOP_MOST_ROUNDS)
            ARRAY_PUSH(candidate->marks.list, open);
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    return candidates;
}

/* Ranges of one name that overlap, as on several threads, are not a loop. */
static bool follow_one_another(struct marks *marks) {
    size_t count = marks->list.count, overlaps = 0;
    if (!count || count > LOOP_MOST_ROUNDS)
        return false;
    SORT_BY_KEY(marks->list);
    for (size_t i = 1; i < count; i++)
        overlaps += marks->list.items[i].start_ns < marks->list.items[i - 1].end_ns - NS_PER_US;
    return 4 * overlaps < count;
}

/* The share of the launches, from a position on, that were made in the ranges themselves. */
static double share_inside(const struct launch_order *order, const struct marks *marks,
                           size_t from) {
    size_t inside = 0;
    ARRAY_EACH (mark, marks->list)
        inside += MAX(COUNT_BELOW(order->list, mark->end_ns), from) -
                  MAX(COUNT_BELOW(order->list, mark->start_ns), from);
    return from < order->list.count ? (double)inside / (double)(order->list.count - from) : 0;
}

/* A profiler that stops may close the open step long afterwards. So if the last one is mostly a
 * tail in which the trace shows nothing, it lasts no longer than the others, or than what is shown.
 */
static void trim_last_step(const struct trace *trace, struct marks *marks) {
    struct interval *last = &marks->list.items[marks->list.count - 1];
    int64_t length_ns = last->end_ns - last->start_ns;
    if (trace->info.is_recorded || last->end_ns < trace->lifetime.end_ns - length_ns / 100)
        return;
    int64_t end_ns = MAX(trace->last_end_ns, last->start_ns);
    for (const struct interval *mark = marks->list.items; mark < last; mark++)
        end_ns = MAX(end_ns, last->start_ns + (mark->end_ns - mark->start_ns));
    if (last->end_ns - end_ns > length_ns / 2)
        end_ns =
            MAX(end_ns, checked_moment(trace, session_run(trace->session, SQL_LAST_END_INSIDE,
                                                          VALUES(value_integer(last->start_ns),
                                                                 value_integer(last->end_ns)))));
    if (last->end_ns - end_ns > length_ns / 2)
        last->end_ns = end_ns;
}

static void try_step(const struct launch_order *order, const struct marks *marks,
                     struct range_loops *found) {
    size_t first = COUNT_BELOW(order->list, marks->list.items[0].start_ns);
    size_t from = MIN(order->tuned, first);
    if (share_inside(order, marks, from) >= 0.5)
        found->sure = loop_try(order, marks, (struct loop_demands){1, false, from});
    if (!found->sure.marker && !found->last.marker && share_inside(order, marks, first) >= 0.5)
        found->last = loop_try(order, marks, (struct loop_demands){1, false, first});
}

/* Returns whether it was worth a try. */
static bool try_candidate(const struct launch_order *order, const struct candidate *candidate,
                          struct range_loops *found) {
    const struct marks *marks = &candidate->marks;
    size_t count = marks->list.count;
    if (candidate->role == ROLE_STEP && !candidate->is_in_pass && !candidate->is_optimizer)
        try_step(order, marks, found);
    if (found->sure.marker || count < 2 || (count > found->most_rounds && !candidate->has_layers) ||
        candidate->is_in_pass || candidate->role == ROLE_LAYER)
        return false;
    /* Numbers that start again, as in "encoder 0" to "encoder 11", count something within a step.
     */
    bool is_sure = share_inside(order, marks, order->tuned) >= 0.5 && candidate->role != ROLE_RUN &&
                   !candidate->is_optimizer &&
                   (candidate->paths == 1 || count < 2 * candidate->paths);
    struct loop *loop = is_sure ? &found->sure : &found->likely;
    if (loop->marker || (is_sure && found->likely.marker && candidate->role == ROLE_NONE &&
                         count >= 2 * found->likely.rounds.count && !found->is_likely_a_run))
        return false;
    size_t least = is_sure || candidate->role == ROLE_STEP || candidate->role == ROLE_PASS ? 2 : 3;
    *loop = loop_try(order, marks, (struct loop_demands){least, true, order->tuned});
    if (!is_sure)
        found->is_likely_a_run = candidate->role == ROLE_RUN;
    return true;
}

/* There are no more steps than passes, and fewer than layers. */
static size_t most_rounds_of(const struct launch_order *order, const struct candidate *candidate) {
    size_t count = candidate->marks.list.count;
    /* A sampled session may lack some of the ranges. */
    size_t spare = 1 + order->trace->windows.list.count * 2;
    if ((candidate->role != ROLE_PASS &&
         (candidate->role != ROLE_LAYER || candidate->is_function)) ||
        share_inside(order, &candidate->marks, order->tuned) <
            (candidate->is_function ? 0.9 : 0.25))
        return SIZE_MAX;
    if (candidate->role == ROLE_LAYER && count > 1)
        return candidate->is_numbered && count >= 2 * candidate->paths
                   ? count / candidate->paths + spare
                   : count / 2;
    return count + spare;
}

struct range_loops loops_in_ranges(const struct launch_order *order) {
    size_t count = order->trace->range_families.count;
    struct candidate *candidates = read_candidates(order->trace);
    struct range_loops found = {.most_rounds = SIZE_MAX};
    for (size_t i = 0; i < count; i++) {
        bool is_sequence = follow_one_another(&candidates[i].marks);
        if (is_sequence)
            found.most_rounds = MIN(found.most_rounds, most_rounds_of(order, &candidates[i]));
        found.is_one_piece |= candidates[i].marks.list.count == 1 &&
                              candidates[i].role == ROLE_NONE && !candidates[i].is_function &&
                              share_inside(order, &candidates[i].marks, order->tuned) >= 0.9;
        if (!is_sequence || candidates[i].is_function)
            ARRAY_FREE(candidates[i].marks.list);
    }
    for (size_t i = 0, tries = 0; i < count; i++) {
        if (!found.sure.marker && candidates[i].role == ROLE_STEP && candidates[i].marks.list.count)
            trim_last_step(order->trace, &candidates[i].marks);
        if (!found.sure.marker && tries < LOOP_MOST_TRIES && candidates[i].marks.list.count)
            tries += try_candidate(order, &candidates[i], &found);
        ARRAY_FREE(candidates[i].marks.list);
    }
    free(candidates);
    return found;
}
