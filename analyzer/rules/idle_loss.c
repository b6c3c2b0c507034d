#include "analyzer/rules/idle_loss.h"

#include "analyzer/rules/queries.sql.h"
#include "analyzer/trace/sort.h"

#include <inttypes.h>

/* Calls of other threads may lie between the one that is wanted and the gap. */
enum { MOST_CALLS_BACK = 16 };

struct losses {
    struct idle_loss (*of_device)[IDLE_CAUSES];
    struct blame blames[IDLE_CAUSES];
};

/* The longest allocation or free that touches the gap. */
static const struct site *allocation_in(const struct analysis *analysis,
                                        const struct idle_gap *gap) {
    const struct host_call *best = NULL;
    size_t end = COUNT_BELOW(analysis->calls, gap->end_ns);
    for (size_t i = end; i > 0 && end - i < MOST_CALLS_BACK; i--) {
        const struct host_call *call = &analysis->calls.items[i - 1];
        if (call->site->call_kind != CALL_SYNC && call->end_ns >= gap->start_ns &&
            (!best || call->end_ns - call->start_ns > best->end_ns - best->start_ns))
            best = call;
    }
    return best ? best->site : gap->next->site;
}

static const struct site *culprit_of(const struct analysis *analysis, const struct idle_gap *gap,
                                     enum idle_cause cause) {
    if (cause == IDLE_ALLOCATION)
        return allocation_in(analysis, gap);
    if (cause == IDLE_SYNC && gap->wait)
        return gap->wait->site;
    return cause == IDLE_SYNC && operation_was_awaited(gap->previous) ? gap->previous->site
                                                                      : gap->next->site;
}

static void add_gap(struct idle_loss *loss, const struct idle_gap *gap, enum idle_cause cause) {
    const struct operation *next = gap->next;
    loss->ns += gap->cause_ns[cause];
    loss->gaps++;
    loss->ceiling_ns += gap->cause_ns[cause];
    if (cause == gap->main_cause) {
        int64_t rest_ns = gap->end_ns - gap->start_ns - gap->cause_ns[cause];
        loss->ceiling_ns +=
            MIN(rest_ns, RESTART_NS + (cause == IDLE_HOST_STALL ? gap->cause_ns[IDLE_SYNC] : 0));
        if (next->flags & OPERATION_IDLE_STREAM)
            loss->ceiling_ns += MIN(next->end_ns - next->start_ns, TIMING_FLOOR_NS);
    }
    if (gap->cause_ns[cause] > loss->longest_ns) {
        loss->longest_ns = gap->cause_ns[cause];
        loss->longest =
            (struct example){next->site->activity->device->number, gap->start_ns, gap->end_ns};
    }
}

static void compute(struct analysis *analysis, void *value) {
    struct losses *losses = value;
    losses->of_device = memory_zeroed(analysis->devices.count, sizeof *losses->of_device);

    struct idle_walk walk = idle_walk_begin(analysis, analysis_steps(analysis)->steady);
    while (idle_walk_next(&walk)) {
        const struct idle_gap *gap = &walk.gap;
        for (int cause = 0; walk.has_gap && cause < IDLE_UNKNOWN; cause++) {
            /* A kernel's first launch loads it, once. */
            bool is_start_up = gap->next->flags & OPERATION_FIRST_LAUNCH &&
                               cause != IDLE_HOST_STALL && cause != IDLE_ALLOCATION;
            if (!gap->cause_ns[cause] || is_start_up)
                continue;
            add_gap(&losses->of_device[gap->next->site->activity->device->index][cause], gap,
                    cause);
            blame_add(&losses->blames[cause], analysis, culprit_of(analysis, gap, cause),
                      gap->cause_ns[cause]);
        }
    }
}

static void release(void *value) {
    struct losses *losses = value;
    for (int cause = 0; cause < IDLE_CAUSES; cause++)
        free(losses->blames[cause].ns);
    free(losses->of_device);
}

bool idle_loss_of(struct rule_context *context, enum idle_cause cause, struct idle_loss *loss) {
    static const struct analysis_part PART = {sizeof(struct losses), compute, release};
    *loss = (struct idle_loss){0};
    ARRAY_EACH (device, context->usage->devices) {
        if (!device->is_main || (double)device->idle_cause_ns[cause] < context->least_ns)
            continue;
        const struct losses *losses = analysis_get(context->analysis, &PART);
        const struct idle_loss *own = &losses->of_device[device->device->index][cause];
        if (own->ns > loss->ns) {
            *loss = *own;
            loss->cause = cause;
            loss->device = device;
            loss->blame = &losses->blames[cause];
        }
    }
    return loss->ns > 0 && (double)loss->ns >= context->least_ns;
}

struct finding idle_loss_finding(const struct rule_context *context, const struct idle_loss *loss,
                                 const char *why) {
    int64_t number = loss->device->device->number;
    char *device = number == UNKNOWN ? memory_format("NULL") : memory_format("%" PRId64, number);
    bool is_only = context->usage->devices.count == 1 || number == UNKNOWN;
    struct finding finding = {
        .ceiling_ns = (double)loss->ceiling_ns,
        .evidence =
            memory_format("%s%s idles %s%s %s", is_only ? "The GPU" : "GPU ", is_only ? "" : device,
                          words_duration(rule_each_step(context, (double)loss->ns)).text,
                          rule_a_step(context), why),
        .query = rule_query(context, SQL_EVIDENCE_IDLE, idle_cause_name(loss->cause), device),
        .example = loss->longest,
    };
    free(device);
    return finding;
}
