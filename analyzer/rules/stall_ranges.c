#include "analyzer/rules/stall_ranges.h"

#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/stall_code.h"
#include "analyzer/trace/checked.h"

#include <math.h>
#include <string.h>

enum { MOST_RANGES = 3 };

struct stalled_gap {
    struct interval whole;
    struct idle_sum sum;
    const struct site *site;
};

struct candidate {
    struct intervals open;
    bool is_annotation; /* The program named it. */
    double weight;      /* From 0 to 1: how well it would say where the host was. */
};

struct search {
    const struct idle_loss *loss;
    ARRAY(struct stalled_gap) gaps;
    struct intervals unexplained; /* The GPU idles, and the host stalls. */
    struct map threads;           /* That launch around the gaps. */
    struct candidate *candidates; /* By range family. */
};

static void note_thread(struct search *search, int64_t thread) {
    if (device_is_fed_by(search->loss->device->device, thread))
        memory_check(map_put(&search->threads, &thread, sizeof thread, 1, NULL));
}

static void add_gap(struct search *search, const struct idle_gap *gap, size_t *hint) {
    const struct intervals *stalls = &gap->device->stalled;
    struct stalled_gap stalled = {{gap->start_ns, gap->end_ns},
                                  idle_sum_of_gap(gap, IDLE_HOST_STALL),
                                  idle_gap_next_site(search->loss->steady, gap)};
    int64_t end_ns = gap->end_ns - gap->unobserved_ns;
    end_ns = gap->next ? MIN(end_ns, gap->next->return_ns) : end_ns;
    for (size_t i = intervals_seek(stalls, hint, gap->start_ns);
         i < stalls->list.count && stalls->list.items[i].start_ns < end_ns; i++) {
        struct interval part = {MAX(stalls->list.items[i].start_ns, gap->start_ns),
                                MIN(stalls->list.items[i].end_ns, end_ns)};
        intervals_add(&search->unexplained, part.start_ns, part.end_ns);
    }
    ARRAY_PUSH(search->gaps, stalled);
    note_thread(search, stalled.site->thread);
    if (gap->previous)
        note_thread(search, gap->previous->site->thread);
}

static void find_gaps(struct search *search) {
    const struct steady_state *steady = search->loss->steady;
    size_t hint = 0;
    struct idle_walk walk = idle_walk_begin(steady->trace, &steady->steps->steady_parts);
    while (idle_walk_next(&walk))
        if (walk.has_gap && walk.gap.cause_ns[IDLE_HOST_STALL] &&
            walk.gap.device == search->loss->device->device)
            add_gap(search, &walk.gap, &hint);
    intervals_merge(&search->unexplained);
    note_thread(search, steady->trace->info.pid);
    note_thread(search, UNKNOWN);
}

/* Another thread's range may be open by chance, as a loader's is while it keeps ahead. */
static void read_ranges(struct search *search) {
    const struct trace *trace = search->loss->steady->trace;
    struct interval steady = search->loss->device->extent;
    sqlite3_stmt *row =
        session_query(trace->session, SQL_LONG_RANGES,
                      VALUES(value_integer(steady.start_ns), value_integer(steady.end_ns)));
    while (session_step(trace->session, row)) {
        struct interval open;
        const struct range *range = checked_range(trace, row, &(int64_t){0}, &open);
        int64_t kind = column_integer(row, 3), thread = column_integer(row, 4);
        if (!range || (kind != RANGE_SPAN && !map_get(&search->threads, &thread, sizeof thread)))
            continue;
        struct candidate *candidate = &search->candidates[range->family->index];
        candidate->is_annotation = kind <= RANGE_SPAN;
        intervals_add(&candidate->open, MAX(open.start_ns, steady.start_ns),
                      MIN(open.end_ns, steady.end_ns));
    }
}

static int64_t overlap_ns(const struct intervals *a, const struct intervals *b) {
    int64_t total_ns = 0;
    size_t hint = 0;
    ARRAY_EACH (interval, a->list)
        total_ns += intervals_overlap_ns(b, &hint, *interval);
    return total_ns;
}

/* A range that is all stall is the place. One that also launches work is only around it, and one
 * that is always open says nothing. */
static double weight_of(const struct search *search, const struct candidate *candidate) {
    struct interval steady = search->loss->device->extent;
    double open_ns = (double)intervals_total_ns(&candidate->open);
    if (open_ns <= 0 || (candidate->open.list.count == 1 &&
                         open_ns > 0.995 * (double)(steady.end_ns - steady.start_ns)))
        return 0;
    double stalled =
        (double)overlap_ns(&candidate->open, &search->loss->device->device->stalled) / open_ns;
    bool is_whole_step =
        open_ns > 0.9 * (double)(steady.end_ns - steady.start_ns) && stalled < 0.95;
    return is_whole_step ? 0 : pow(stalled, 4) * (candidate->is_annotation ? 1 : 0.8);
}

/* Takes the stalled time in these intervals from the gaps. */
static struct idle_sum take(struct search *search, const struct intervals *open) {
    struct intervals rest = {0};
    ARRAY_EACH (interval, search->unexplained.list)
        ARRAY_PUSH(rest.list, *interval);
    intervals_remove(&rest, open);
    struct idle_sum taken = {0};
    size_t before_hint = 0, after_hint = 0;
    ARRAY_EACH (gap, search->gaps) {
        int64_t before_ns = intervals_overlap_ns(&search->unexplained, &before_hint, gap->whole);
        int64_t inside_ns = before_ns - intervals_overlap_ns(&rest, &after_hint, gap->whole);
        if (inside_ns <= 0)
            continue;
        struct idle_sum part = gap->sum;
        part.ns = part.longest_ns = MIN(inside_ns, gap->sum.ns);
        bool is_most = 2 * part.ns > gap->sum.ns;
        part.ceiling_ns = part.ns + (is_most ? gap->sum.ceiling_ns - gap->sum.ns : 0);
        idle_sum_add(&taken, &part);
        gap->sum.ceiling_ns -= part.ceiling_ns;
        gap->sum.longest_ns = gap->sum.ns -= part.ns;
    }
    ARRAY_FREE(search->unexplained.list);
    search->unexplained = rest;
    return taken;
}

static const struct range_family *best_family(const struct search *search) {
    const struct steady_state *steady = search->loss->steady;
    const struct range_family *best = NULL;
    double least_ns =
        fmax(steady->least_ns, 0.15 * (double)intervals_total_ns(&search->unexplained));
    double best_score = 0;
    ARRAY_EACH (family, steady->trace->range_families) {
        const struct candidate *candidate = &search->candidates[(*family)->index];
        if (candidate->weight <= 0)
            continue;
        double inside_ns = (double)overlap_ns(&candidate->open, &search->unexplained);
        if (inside_ns >= least_ns && inside_ns * candidate->weight > best_score) {
            best_score = inside_ns * candidate->weight;
            best = *family;
        }
    }
    return best;
}

/* Samples may cover only part of a DataLoader's range. If they agree on the line that called it,
 * the rest is that line's too, and not a finding of its own. */
static void extend_to_range(const struct search *search, const struct candidate *range,
                            stall_code_list *codes) {
    struct stall_code *main = NULL;
    int64_t all_ns = 0, main_ns = 0;
    ARRAY_EACH (code, *codes) {
        int64_t ns = overlap_ns(&range->open, &code->open);
        all_ns += ns;
        if (ns > main_ns &&
            (code->detail.work == WORK_LOADING || code->detail.work == WORK_AWAITING_WORKERS) &&
            (double)ns >= 0.8 * (double)intervals_total_ns(&code->open)) {
            main = code;
            main_ns = ns;
        }
    }
    if (!main || main_ns < all_ns || main_ns < overlap_ns(&range->open, &search->unexplained) / 5)
        return;
    ARRAY_EACH (open, range->open.list)
        intervals_add(&main->open, open->start_ns, open->end_ns);
    intervals_merge(&main->open);
}

static void take_sampled(struct search *search, struct stall_ranges *found) {
    stall_code_list codes = stall_code_find(search->loss);
    for (size_t i = 0; codes.count && i < search->loss->steady->trace->range_families.count; i++)
        if (search->candidates[i].is_annotation && search->candidates[i].weight > 0.5 &&
            strstr(search->loss->steady->trace->range_families.items[i]->brief, "DataLoader"))
            extend_to_range(search, &search->candidates[i], &codes);
    ARRAY_EACH (code, codes) {
        struct stall_range range = {code->name, take(search, &code->open), true, code->detail};
        double sampled = fmin(code->sampled_ns / fmax((double)range.sum.ns, 1), 1);
        range.detail.most_share *= sampled;
        if (sampled < 0.8)
            range.detail.most_in = range.detail.operator_name = NULL;
        ARRAY_PUSH(found->list, range);
        ARRAY_FREE(code->open.list);
    }
    ARRAY_FREE(codes);
}

struct stall_ranges stall_ranges_find(const struct idle_loss *loss) {
    const struct trace *trace = loss->steady->trace;
    size_t families = trace->range_families.count;
    struct search search = {loss, .candidates = memory_zeroed(families, sizeof(struct candidate))};
    find_gaps(&search);
    read_ranges(&search);
    for (size_t i = 0; i < families; i++) {
        intervals_merge(&search.candidates[i].open);
        if (trace->range_families.items[i]->brief)
            search.candidates[i].weight = weight_of(&search, &search.candidates[i]);
    }
    struct stall_ranges found = {.rest_by_site =
                                     memory_zeroed(trace->sites.count, sizeof(struct idle_sum))};
    take_sampled(&search, &found);
    size_t most = found.list.count + MOST_RANGES;
    for (const struct range_family *best; found.list.count < most && (best = best_family(&search));)
        ARRAY_PUSH(found.list,
                   (struct stall_range){
                       best->brief, .sum = take(&search, &search.candidates[best->index].open)});
    ARRAY_EACH (gap, search.gaps)
        if (gap->sum.ns > 0)
            idle_sum_add(&found.rest_by_site[gap->site->index], &gap->sum);
    for (size_t i = 0; i < families; i++)
        ARRAY_FREE(search.candidates[i].open.list);
    free(search.candidates);
    map_clear(&search.threads);
    ARRAY_FREE(search.unexplained.list);
    ARRAY_FREE(search.gaps);
    return found;
}

void stall_ranges_clear(struct stall_ranges *ranges) {
    ARRAY_FREE(ranges->list);
    free(ranges->rest_by_site);
}

const char *stall_ranges_between_windows(const struct steady_state *steady) {
    const struct trace *trace = steady->trace;
    struct interval run = steady->steps->run;
    double scale = steady->span_ns / (double)(run.end_ns - run.start_ns);
    struct {
        double in_run_ns, in_parts_ns; /* The first is scaled down to the length of the parts. */
    } *open = memory_zeroed(trace->range_families.count, sizeof *open);
    size_t hint = 0;
    sqlite3_stmt *row =
        session_query(trace->session, SQL_LONG_RANGES,
                      VALUES(value_integer(run.start_ns), value_integer(run.end_ns)));
    while (session_step(trace->session, row)) {
        struct interval one;
        const struct range *range = checked_range(trace, row, &(int64_t){0}, &one);
        if (!range)
            continue;
        open[range->family->index].in_run_ns +=
            scale * (double)(MIN(one.end_ns, run.end_ns) - MAX(one.start_ns, run.start_ns));
        open[range->family->index].in_parts_ns +=
            (double)intervals_overlap_ns(&steady->steps->steady_parts, &hint, one);
    }
    const struct range_family *best = NULL;
    ARRAY_EACH (family, trace->range_families) {
        double in_run_ns = open[(*family)->index].in_run_ns;
        double more_ns = in_run_ns - open[(*family)->index].in_parts_ns;
        if ((*family)->brief && more_ns >= 0.8 * (double)steady->steps->stall_correction_ns &&
            in_run_ns < (best ? open[best->index].in_run_ns : 0.9 * steady->span_ns))
            best = *family;
    }
    free(open);
    return best ? best->brief : NULL;
}
