#include "analyzer/rules/idle_loss.h"

#include "analyzer/trace/sort.h"

/* How far back to look for the allocation behind a gap, past other threads' calls. */
enum { MOST_CALLS_BACK = 16 };

/* The longest allocation or free that touches the gap. */
static const struct site *allocation_in(const struct trace *trace, const struct idle_gap *gap) {
    const struct host_call *best = NULL;
    size_t end = COUNT_BELOW(trace->calls, gap->end_ns);
    for (size_t i = end; i > 0 && end - i < MOST_CALLS_BACK; i--) {
        const struct host_call *call = &trace->calls.items[i - 1];
        if (call->site->call_kind != CALL_SYNC && call->end_ns >= gap->start_ns &&
            (!best || call->end_ns - call->start_ns > best->end_ns - best->start_ns))
            best = call;
    }
    return best ? best->site : gap->next->site;
}

static const struct site *culprit_of(const struct trace *trace, const struct idle_gap *gap,
                                     enum idle_cause cause) {
    if (cause == IDLE_ALLOCATION)
        return allocation_in(trace, gap);
    if (cause == IDLE_SYNC && gap->wait)
        return gap->wait->site;
    return cause == IDLE_SYNC && operation_was_awaited(gap->previous) ? gap->previous->site
                                                                      : gap->next->site;
}

static void add_gap(struct idle_loss *loss, const struct idle_gap *gap, enum idle_cause cause) {
    const struct operation *next = gap->next;
    loss->idle.ns += gap->cause_ns[cause];
    loss->idle.gaps++;
    loss->ceiling_ns += gap->cause_ns[cause];
    if (cause == gap->main_cause) {
        int64_t rest_ns = gap->end_ns - gap->start_ns - gap->cause_ns[cause];
        loss->ceiling_ns +=
            MIN(rest_ns, RESTART_NS + (cause == IDLE_HOST_STALL ? gap->cause_ns[IDLE_SYNC] : 0));
        if (next->flags & OPERATION_IDLE_STREAM)
            loss->ceiling_ns += MIN(next->end_ns - next->start_ns, TIMING_FLOOR_NS);
    }
    if (gap->cause_ns[cause] > loss->idle.longest_ns) {
        loss->idle.longest_ns = gap->cause_ns[cause];
        loss->longest =
            (struct example){next->site->activity->device->number, gap->start_ns, gap->end_ns};
    }
}

static bool is_large(const struct steady_state *steady, const struct device_usage *device,
                     enum idle_cause cause) {
    return device->is_main && (double)device->idle_cause_ns[cause] >= steady->least_ns;
}

static bool has_large_cause(const struct steady_state *steady) {
    ARRAY_EACH (device, steady->usage->devices)
        for (int cause = 0; cause < IDLE_UNKNOWN; cause++)
            if (is_large(steady, device, cause))
                return true;
    return false;
}

/* Sums each device's gaps into `of_device`, and the blame for all of them into `all`. */
static void add_gaps(const struct steady_state *steady, struct idle_losses *of_device,
                     struct idle_losses *all) {
    struct idle_walk walk = idle_walk_begin(steady->trace, steady->steps->steady);
    while (idle_walk_next(&walk)) {
        const struct idle_gap *gap = &walk.gap;
        for (int cause = 0; walk.has_gap && cause < IDLE_UNKNOWN; cause++) {
            /* A kernel's first launch also loads its code, which happens only once. */
            bool is_start_up = gap->next->flags & OPERATION_FIRST_LAUNCH &&
                               cause != IDLE_HOST_STALL && cause != IDLE_ALLOCATION;
            if (!gap->cause_ns[cause] || is_start_up)
                continue;
            add_gap(&of_device[gap->next->site->activity->device->index].by_cause[cause], gap,
                    cause);
            blame_add(&all->by_cause[cause].blame, steady->trace,
                      culprit_of(steady->trace, gap, cause), gap->cause_ns[cause]);
        }
    }
}

static void take_worst_device(const struct steady_state *steady,
                              const struct idle_losses *of_device, enum idle_cause cause,
                              struct idle_loss *worst) {
    ARRAY_EACH (device, steady->usage->devices) {
        struct idle_loss own = of_device[device->device->index].by_cause[cause];
        if (!is_large(steady, device, cause) || (double)own.idle.ns < steady->least_ns ||
            own.idle.ns <= worst->idle.ns)
            continue;
        own.device = device;
        own.blame = worst->blame;
        own.idle.cause = cause;
        own.idle.device = device->device->number;
        own.idle.is_only_device = steady->usage->devices.count == 1;
        *worst = own;
    }
}

struct idle_losses idle_losses_measure(const struct steady_state *steady) {
    struct idle_losses losses = {0};
    if (!has_large_cause(steady))
        return losses;
    struct idle_losses *of_device = memory_zeroed(steady->trace->devices.count, sizeof *of_device);
    add_gaps(steady, of_device, &losses);
    for (int cause = 0; cause < IDLE_UNKNOWN; cause++)
        take_worst_device(steady, of_device, cause, &losses.by_cause[cause]);
    free(of_device);
    return losses;
}

void idle_losses_clear(struct idle_losses *losses) {
    for (int cause = 0; cause < IDLE_CAUSES; cause++)
        free(losses->by_cause[cause].blame.ns);
}

const struct idle_loss *idle_loss_of(const struct idle_losses *losses, enum idle_cause cause) {
    return losses->by_cause[cause].device ? &losses->by_cause[cause] : NULL;
}

struct finding idle_loss_finding(const struct idle_loss *loss, const struct trace *trace) {
    return (struct finding){.ceiling_ns = (double)loss->ceiling_ns,
                            .place = blame_locate(&loss->blame, trace),
                            .example = loss->longest};
}
