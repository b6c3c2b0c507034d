#include "analyzer/analysis/places/site_times.h"

#include "analyzer/analysis/places/blame.h"
#include "analyzer/analysis/places/site_times.sql.h"
#include "analyzer/trace/sort.h"
#include "analyzer/trace/statistics.h"

#include <math.h>

/* A framework's copy and the wait that completes it are this close. */
#define SAME_WAIT_NS NS_PER_MS
enum { MOST_CALLS_AHEAD = 4 };

struct measure {
    struct analysis *analysis;
    const struct trace *trace;
    struct place_amounts *by_site, unplaced;
    const struct host_samples *ranges;
    bool is_steady;
    site_visitor *visit;
    void *data;
};

static const struct site NOWHERE = {.index = NO_SITE, .stack_id = UNKNOWN};

void place_amounts_add(struct place_amounts *into, const struct place_amounts *from) {
    add_capped(&into->operations, from->operations);
    add_capped(&into->gpu_ns, from->gpu_ns);
    add_capped(&into->backward_gpu_ns, from->backward_gpu_ns);
    add_capped(&into->latency_ns, from->latency_ns);
    add_capped(&into->waits, from->waits);
    add_capped(&into->idle_ns, from->idle_ns);
    add_capped(&into->steady_idle_ns, from->steady_idle_ns);
    add_capped(&into->calls, from->calls);
    into->flops += from->flops;
    into->timed_flops += from->timed_flops;
    into->running_ns += from->running_ns;
    into->has_time |= from->has_time;
    into->is_estimated |= from->is_estimated;
}

static bool share_line(const struct caller *a, const struct caller *b) {
    return a && b && (a->file || a->operator_name) && a->file == b->file && a->line == b->line &&
           a->operator_name == b->operator_name;
}

/* `.item()` copies and then synchronises, which is one wait. */
static bool is_completed_by_sync(const struct trace *trace, const struct operation *op) {
    size_t first = COUNT_BELOW(trace->calls, op->return_ns);
    for (size_t i = first; i < MIN(first + MOST_CALLS_AHEAD, trace->calls.count); i++) {
        const struct host_call *call = &trace->calls.items[i];
        if (call->site->thread == op->site->thread)
            return call->site->call_kind == CALL_SYNC && op->call_ns != UNKNOWN &&
                   call->start_ns - op->return_ns < SAME_WAIT_NS &&
                   share_line(call->site->caller, op->site->caller);
    }
    return false;
}

static void add_operation(struct measure *m, const struct operation *op) {
    struct place_amounts *amounts = &m->by_site[op->site->index];
    double flops = op->flags & OPERATION_OPENS_LIBRARY_CALL
                       ? (double)MAX(op->site->library_call->flops, 0)
                       : 0;
    amounts->operations++;
    amounts->calls += (op->flags & OPERATION_OPENS_OPERATOR) != 0;
    amounts->flops += flops;
    amounts->waits += operation_was_awaited(op) && !is_completed_by_sync(m->trace, op);
    if (op->duration_ns == UNKNOWN)
        return;
    amounts->has_time = true;
    amounts->is_estimated |= (op->flags & OPERATION_INTERLEAVED) != 0;
    amounts->gpu_ns += op->duration_ns;
    amounts->timed_flops += flops;
    amounts->running_ns += (double)operation_running_ns(op);
    if (op->flags & OPERATION_IDLE_STREAM)
        amounts->latency_ns += op->duration_ns - MAX(operation_running_ns(op) - TIMING_FLOOR_NS, 0);
}

/* An amount that is handed out by weight, in whole parts that add up to it. */
struct pot {
    double amount, weight, weight_served;
};

static int64_t rounded(double amount) {
    return llround(fmin(amount, (double)LARGEST_NUMBER));
}

static int64_t pot_take(struct pot *pot, double weight) {
    if (pot->amount <= 0 || weight <= 0)
        return 0;
    int64_t before = rounded(pot->amount * (pot->weight_served / pot->weight));
    pot->weight_served += weight;
    return rounded(pot->amount * (pot->weight_served / pot->weight)) - before;
}

/* What one site's rows say about the operations of its shape that have no time or no row. */
struct site_sample {
    double rows, ns, steady_rows, steady_ns;
    double untimed; /* Rows that ran, as far as is known. */
};

struct shape_rest {
    struct site_sample all;
    struct pot operations, ns_of_rowless, ns_of_untimed;
};

static struct site_sample *sample_sites(struct measure *m) {
    const struct trace *trace = m->trace;
    struct site_sample *samples = memory_zeroed(trace->sites.count, sizeof *samples);
    const struct intervals *steady =
        trace->has_rollups ? &analysis_steps(m->analysis)->steady_parts : &(struct intervals){0};
    size_t hint = 0;
    ARRAY_EACH (op, trace->operations) {
        struct site_sample *sample = &samples[op->site->index];
        double ns = (double)operation_running_ns(op) + 1;
        sample->rows++;
        sample->ns += ns;
        if (!(op->flags & OPERATION_SPOT_CHECK) &&
            intervals_overlap_ns(steady, &hint,
                                 (struct interval){op->start_ns, op->start_ns + 1})) {
            sample->steady_rows++;
            sample->steady_ns += ns;
        }
    }
    ARRAY_EACH (op, trace->untimed)
        samples[op->site->index].untimed +=
            !op->result &&
            !(op->flags & (OPERATION_REFUSED | OPERATION_PENDING | OPERATION_SUSPECT));
    return samples;
}

static struct shape_rest *find_rests(struct measure *m, const struct site_sample *samples) {
    const struct trace *trace = m->trace;
    struct shape_rest *rests = memory_zeroed(trace->shapes.count, sizeof *rests);
    ARRAY_EACH (site, trace->sites) {
        if (!(*site)->activity)
            continue;
        struct shape_rest *rest = &rests[(*site)->activity->by_shape->index];
        const struct site_sample *sample = &samples[(*site)->index];
        rest->all = (struct site_sample){rest->all.rows + sample->rows, rest->all.ns + sample->ns,
                                         rest->all.steady_rows + sample->steady_rows,
                                         rest->all.steady_ns + sample->steady_ns,
                                         rest->all.untimed + sample->untimed};
        rest->operations.amount -= (double)m->by_site[(*site)->index].operations;
        rest->ns_of_rowless.amount -= (double)m->by_site[(*site)->index].gpu_ns;
    }
    const struct totals *totals = analysis_totals(m->analysis);
    for (size_t i = 0; i < trace->shapes.count; i++) {
        const struct tally *tally = &totals->shapes.items[i].tally;
        struct shape_rest *rest = &rests[i];
        bool is_steady = rest->all.steady_rows > 0;
        double rowless = rest->operations.amount + (double)tally->calls;
        double ns = fmax(rest->ns_of_rowless.amount + tally_total_ns(tally), 0);
        double untimed_ns = ns * rest->all.untimed / fmax(rest->all.untimed + rowless, 1);
        rest->operations =
            (struct pot){rowless, .weight = is_steady ? rest->all.steady_rows : rest->all.rows};
        rest->ns_of_untimed = (struct pot){round(untimed_ns), .weight = rest->all.untimed};
        rest->ns_of_rowless = (struct pot){
            ns - round(untimed_ns), .weight = is_steady ? rest->all.steady_ns : rest->all.ns};
        struct site rowless_site = NOWHERE;
        rowless_site.activity = totals->shapes.items[i].activity;
        if (rest->all.rows <= 0)
            m->visit(&rowless_site, IDLE_UNKNOWN,
                     &(struct place_amounts){.operations = rounded(rowless),
                                             .gpu_ns = rounded(rest->ns_of_rowless.amount),
                                             .has_time = rest->ns_of_rowless.amount > 0},
                     m->data);
    }
    return rests;
}

static void add_estimate(struct place_amounts *amounts, int64_t operations, int64_t ns) {
    if (!operations && !ns)
        return;
    double more = (double)operations / (double)MAX(amounts->operations, 1);
    place_amounts_add(amounts, &(struct place_amounts){
                                   .operations = operations,
                                   .gpu_ns = ns,
                                   .waits = rounded(more * (double)amounts->waits),
                                   .calls = rounded(more * (double)amounts->calls),
                                   .flops = more * amounts->flops,
                                   .latency_ns = rounded((double)ns * (double)amounts->latency_ns /
                                                         (double)MAX(amounts->gpu_ns, 1)),
                                   .has_time = ns > 0,
                                   .is_estimated = true});
}

/* Start-up has rows for everything, so the steady rows are the better guide where there are any. */
static void share_out_operations(struct measure *m) {
    struct site_sample *samples = sample_sites(m);
    struct shape_rest *rests = find_rests(m, samples);
    ARRAY_EACH (site, m->trace->sites) {
        if (!(*site)->activity)
            continue;
        struct shape_rest *rest = &rests[(*site)->activity->by_shape->index];
        const struct site_sample *sample = &samples[(*site)->index];
        bool is_steady = rest->all.steady_rows > 0;
        add_estimate(&m->by_site[(*site)->index],
                     pot_take(&rest->operations, is_steady ? sample->steady_rows : sample->rows),
                     pot_take(&rest->ns_of_rowless, is_steady ? sample->steady_ns : sample->ns) +
                         pot_take(&rest->ns_of_untimed, sample->untimed));
    }
    free(rests);
    free(samples);
}

static void share_out_waits(struct measure *m) {
    const struct trace *trace = m->trace;
    struct pot pot = {0};
    sqlite3_stmt *row = session_query(trace->session, SQL_WAITS_WITHOUT_ROW, NO_VALUES);
    while (session_step(trace->session, row))
        pot.amount = column_real(row, 0);
    if (!(pot.amount > 0))
        return;
    const struct intervals *steady = &analysis_steps(m->analysis)->steady_parts;
    double *weights = memory_zeroed(trace->sites.count, sizeof *weights);
    size_t hint = 0;
    ARRAY_EACH (call, trace->calls) {
        if (call->site->call_kind == CALL_SYNC &&
            intervals_overlap_ns(steady, &hint,
                                 (struct interval){call->start_ns, call->start_ns + 1})) {
            weights[call->site->index]++;
            pot.weight++;
        }
    }
    for (size_t i = 0; i < trace->sites.count; i++) {
        m->by_site[i].waits += pot_take(&pot, weights[i]);
        m->by_site[i].is_estimated |= weights[i] > 0;
    }
    m->unplaced.waits += pot.weight > 0 ? 0 : rounded(pot.amount);
    free(weights);
}

static void visit_idle(struct measure *m, const struct site *site, enum idle_cause cause,
                       int64_t ns) {
    if (ns)
        m->visit(site, cause,
                 &(struct place_amounts){.idle_ns = ns, .steady_idle_ns = m->is_steady ? ns : 0},
                 m->data);
}

/* What PyTorch's backward thread does by itself, such as compiling, has no line of the user's. The
 * main thread is then in the call to `backward`. */
static const struct caller *caller_of_stall(struct measure *m, const struct idle_gap *gap,
                                            const struct host_sample *part) {
    const struct caller *own = trace_caller(m->trace, part->stack_id);
    const struct caller *launcher = idle_gap_neighbour(gap)->site->caller;
    if ((own && own->file) || !launcher || !launcher->is_backward)
        return own;
    int64_t middle_ns = part->start_ns + (part->end_ns - part->start_ns) / 2;
    const struct caller *waiter =
        trace_caller(m->trace, host_samples_stack_at(analysis_host_samples(m->analysis),
                                                     m->trace->info.pid, middle_ns));
    return waiter ? waiter : own;
}

/* The launch after a stall did not cause it, so only samples can place one. Returns the rest. */
static int64_t add_stall(struct measure *m, const struct idle_gap *gap, host_sample_list *parts) {
    struct pot pot = {0};
    host_samples_in_gap(analysis_host_samples(m->analysis), m->trace, gap, parts);
    if (!parts->count && m->ranges)
        host_samples_in_gap(m->ranges, m->trace, gap, parts);
    ARRAY_EACH (part, *parts)
        pot.weight += (double)(part->end_ns - part->start_ns);
    int64_t rest_ns = gap->cause_ns[IDLE_HOST_STALL];
    pot.amount = fmin(pot.weight, (double)rest_ns);
    ARRAY_EACH (part, *parts) {
        int64_t ns = pot_take(&pot, (double)(part->end_ns - part->start_ns));
        struct site site = {.index = NO_SITE,
                            .caller = caller_of_stall(m, gap, part),
                            .range = part->range,
                            .stack_id = part->stack_id};
        visit_idle(m, &site, IDLE_HOST_STALL, ns);
        rest_ns -= ns;
    }
    return rest_ns;
}

static void add_idle_time(struct measure *m, const struct intervals *within) {
    host_sample_list parts = {0};
    int64_t unplaced_ns[IDLE_CAUSES] = {0};
    int64_t(*by_site_ns)[IDLE_CAUSES] = memory_zeroed(m->trace->sites.count, sizeof *by_site_ns);
    struct idle_walk walk = idle_walk_begin(m->trace, within);
    while (idle_walk_next(&walk)) {
        if (!walk.has_gap)
            continue;
        const struct idle_gap *gap = &walk.gap;
        if (gap->cause_ns[IDLE_HOST_STALL])
            unplaced_ns[IDLE_HOST_STALL] += add_stall(m, gap, &parts);
        for (enum idle_cause cause = IDLE_HOST_STALL + 1; cause < IDLE_PROFILER; cause++)
            if (gap->cause_ns[cause])
                by_site_ns[blame_site(m->trace, gap, cause, idle_gap_neighbour(gap)->site)->index]
                          [cause] += gap->cause_ns[cause];
        unplaced_ns[IDLE_PROFILER] += gap->cause_ns[IDLE_PROFILER];
        unplaced_ns[IDLE_UNKNOWN] += gap->cause_ns[IDLE_UNKNOWN] - gap->unobserved_ns;
    }
    for (enum idle_cause cause = 0; cause < IDLE_CAUSES; cause++) {
        ARRAY_EACH (site, m->trace->sites)
            visit_idle(m, *site, cause, by_site_ns[(*site)->index][cause]);
        visit_idle(m, &NOWHERE, cause, unplaced_ns[cause]);
    }
    free(by_site_ns);
    ARRAY_FREE(parts);
}

void site_times_visit_idle(struct analysis *analysis, const struct host_samples *ranges,
                           site_visitor *visit, void *data) {
    struct measure m = {analysis,          analysis_trace(analysis), .ranges = ranges,
                        .is_steady = true, .visit = visit,           .data = data};
    const struct intervals *steady = &analysis_steps(analysis)->steady_parts;
    add_idle_time(&m, steady);
    struct intervals rest = {0};
    ARRAY_PUSH(rest.list, ALL_TIME);
    intervals_remove(&rest, steady);
    m.is_steady = false;
    add_idle_time(&m, &rest);
    ARRAY_FREE(rest.list);
}

void site_times_visit_work(struct analysis *analysis, site_visitor *visit, void *data) {
    const struct trace *trace = analysis_trace(analysis);
    struct measure m = {analysis, trace, memory_zeroed(trace->sites.count, sizeof *m.by_site),
                        .visit = visit, .data = data};
    ARRAY_EACH (op, trace->operations)
        add_operation(&m, op);
    ARRAY_EACH (op, trace->untimed)
        if (!(op->flags & OPERATION_REFUSED))
            add_operation(&m, op);
    ARRAY_EACH (call, trace->calls)
        m.by_site[call->site->index].waits += call->site->call_kind == CALL_SYNC;
    if (trace->has_rollups || trace->untimed.count)
        share_out_operations(&m);
    share_out_waits(&m);
    ARRAY_EACH (site, trace->sites) {
        struct place_amounts *amounts = &m.by_site[(*site)->index];
        const struct caller *caller = (*site)->caller;
        amounts->backward_gpu_ns = caller && caller->is_backward ? amounts->gpu_ns : 0;
        visit(*site, IDLE_UNKNOWN, amounts, data);
    }
    visit(&NOWHERE, IDLE_UNKNOWN, &m.unplaced, data);
    free(m.by_site);
}
