#include "analyzer/rules/idle_loss.h"

#include "analyzer/analysis/places/blame.h"
#include "analyzer/trace/sort.h"

const struct site *idle_gap_next_site(const struct steady_state *steady,
                                      const struct idle_gap *gap) {
    if (gap->next && gap->next->start_ns == gap->end_ns)
        return gap->next->site;
    /* What follows a step's last work is the start of a step, even where the trace lacks it. */
    size_t after = COUNT_BELOW(steady->steps->list, gap->end_ns);
    const operation_list *list = &steady->trace->operations;
    size_t first =
        after ? COUNT_BELOW(*list, steady->steps->list.items[after - 1].start_ns) : list->count;
    return first < list->count ? list->items[first].site : idle_gap_neighbour(gap)->site;
}

struct idle_sum idle_sum_of_gap(const struct idle_gap *gap, enum idle_cause cause) {
    const struct operation *next =
        gap->next && gap->next->start_ns == gap->end_ns ? gap->next : NULL;
    int64_t ns = gap->cause_ns[cause];
    /* A kernel's first launch also loads its code, which happens only once. */
    if (!ns || (next && next->flags & OPERATION_FIRST_LAUNCH && cause != IDLE_HOST_STALL &&
                cause != IDLE_ALLOCATION))
        return (struct idle_sum){0};
    struct idle_sum sum = {ns, 1, ns, ns, {gap->device->number, gap->start_ns, gap->end_ns}};
    if (cause == gap->main_cause) {
        int64_t rest_ns = gap->end_ns - gap->start_ns - ns - gap->cause_ns[IDLE_PROFILER] -
                          gap->cause_ns[IDLE_UNKNOWN];
        sum.ceiling_ns +=
            MIN(rest_ns, RESTART_NS + (cause == IDLE_HOST_STALL ? gap->cause_ns[IDLE_SYNC] : 0));
        if (next && next->flags & OPERATION_IDLE_STREAM)
            sum.ceiling_ns += MIN(next->end_ns - next->start_ns, TIMING_FLOOR_NS);
    }
    return sum;
}

void idle_sum_add(struct idle_sum *into, const struct idle_sum *from) {
    into->ns += from->ns;
    into->gaps += from->gaps;
    into->ceiling_ns += from->ceiling_ns;
    if (from->longest_ns > into->longest_ns) {
        into->longest_ns = from->longest_ns;
        into->longest = from->longest;
    }
}

struct idle_evidence idle_loss_evidence(const struct idle_loss *loss, const struct idle_sum *sum) {
    return (struct idle_evidence){.cause = loss->cause,
                                  .device = loss->device->device->number,
                                  .is_only_device = loss->steady->usage->devices.count == 1,
                                  .ns = sum->ns,
                                  .gaps = (double)sum->gaps,
                                  .longest_ns = sum->longest_ns};
}

/* GPUs that the same threads feed go at the pace of the busiest, so none can gain more than that
 * one idles. */
static int64_t most_gain_ns(const struct steady_state *steady, const struct device_usage *device) {
    int64_t most_ns = device->span_ns;
    ARRAY_EACH (other, steady->usage->devices)
        if (other != device && !map_count(&other->device->other_threads) &&
            !map_count(&device->device->other_threads))
            most_ns = MIN(most_ns, (int64_t)steady->span_ns - other->busy_low_ns);
    return most_ns;
}

/* NULL if the cause is small on every device that matters. */
static const struct device_usage *worst_device(const struct steady_state *steady,
                                               enum idle_cause cause) {
    const struct device_usage *worst = NULL;
    ARRAY_EACH (device, steady->usage->devices) {
        int64_t ns = device->idle_cause_ns[cause];
        if (device->is_main && (double)MIN(ns, most_gain_ns(steady, device)) >= steady->least_ns &&
            ns > (worst ? worst->idle_cause_ns[cause] : 0))
            worst = device;
    }
    return worst;
}

static void add_gap(struct idle_losses *losses, const struct idle_gap *gap) {
    for (enum idle_cause cause = 0; cause < IDLE_PROFILER; cause++) {
        struct idle_loss *loss = &losses->by_cause[cause];
        if (!gap->cause_ns[cause] || !loss->device || loss->device->device != gap->device)
            continue;
        struct idle_sum sum = idle_sum_of_gap(gap, cause);
        const struct site *next = idle_gap_next_site(loss->steady, gap);
        idle_sum_add(&loss->by_site[blame_site(loss->steady->trace, gap, cause, next)->index],
                     &sum);
    }
}

struct idle_losses idle_losses_measure(const struct steady_state *steady, struct text_pool *texts) {
    struct idle_losses losses = {0};
    bool has_any = false;
    for (enum idle_cause cause = 0; cause < IDLE_PROFILER; cause++) {
        const struct device_usage *device = worst_device(steady, cause);
        if (!device)
            continue;
        losses.by_cause[cause] =
            (struct idle_loss){steady,
                               device,
                               cause,
                               most_gain_ns(steady, device),
                               memory_zeroed(steady->trace->sites.count, sizeof(struct idle_sum)),
                               texts};
        has_any = true;
    }
    if (!has_any)
        return losses;
    struct idle_walk walk = idle_walk_begin(steady->trace, &steady->steps->steady_parts);
    while (idle_walk_next(&walk))
        if (walk.has_gap)
            add_gap(&losses, &walk.gap);
    return losses;
}

void idle_losses_clear(struct idle_losses *losses) {
    for (int cause = 0; cause < IDLE_CAUSES; cause++)
        free(losses->by_cause[cause].by_site);
}

const struct idle_loss *idle_loss_of(const struct idle_losses *losses, enum idle_cause cause) {
    return losses->by_cause[cause].device ? &losses->by_cause[cause] : NULL;
}
