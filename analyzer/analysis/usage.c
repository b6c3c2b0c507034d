#include "analyzer/analysis/usage.h"

enum { LEAST_HELD = 4096 };

/* The union of intervals that come nearly in order. Old ones are summed and dropped to save memory.
 */
struct rolling_union {
    struct intervals recent;
    size_t held_after_retiring;
    int64_t retired_ns;
};

struct meter {
    struct device_usage usage;
    struct coverage busy, compute, communication, copy, kernel, kernel_or_copy, graph;
    struct rolling_union low, high;
};

static void add_gap(struct device_usage *usage, const struct idle_gap *gap) {
    usage->extent.start_ns = MIN(usage->extent.start_ns, gap->start_ns);
    usage->idle_ns += gap->end_ns - gap->start_ns;
    usage->unobserved_ns += gap->is_unobserved ? gap->end_ns - gap->start_ns : 0;
    for (int cause = 0; cause < IDLE_CAUSES; cause++)
        usage->idle_cause_ns[cause] += gap->cause_ns[cause];
}

static void add_operation(struct meter *meter, const struct operation *op) {
    const struct activity *activity = op->site->activity;
    meter->usage.operations++;
    meter->usage.extent.start_ns = MIN(meter->usage.extent.start_ns, op->start_ns);
    coverage_add(&meter->busy, op->start_ns, op->end_ns);
    if (activity->kind == OPERATION_KERNEL) {
        coverage_add(activity->is_communication ? &meter->communication : &meter->compute,
                     op->start_ns, op->end_ns);
        coverage_add(&meter->kernel, op->start_ns, op->end_ns);
    } else if (activity->kind != OPERATION_MEMSET) {
        coverage_add(activity->kind == OPERATION_COPY ? &meter->copy : &meter->graph, op->start_ns,
                     op->end_ns);
    }
    if (activity->kind == OPERATION_KERNEL || activity->kind == OPERATION_COPY)
        coverage_add(&meter->kernel_or_copy, op->start_ns, op->end_ns);
}

static void retire(struct rolling_union *set, int64_t before_ns) {
    intervals_merge(&set->recent);
    size_t kept = 0;
    ARRAY_EACH (interval, set->recent.list) {
        if (interval->end_ns < before_ns)
            set->retired_ns += interval->end_ns - interval->start_ns;
        else
            set->recent.list.items[kept++] = *interval;
    }
    set->recent.list.count = set->held_after_retiring = kept;
}

/* No later interval will start before `horizon_ns`. */
static void add_to_union(struct rolling_union *set, int64_t start_ns, int64_t end_ns,
                         int64_t horizon_ns) {
    intervals_add(&set->recent, start_ns, end_ns);
    if (set->recent.list.count > 2 * set->held_after_retiring + LEAST_HELD)
        retire(set, horizon_ns);
}

static void add_bounds(struct meter *meter, const struct operation *op, int64_t longest_trim_ns) {
    int64_t floor_ns = op->flags & OPERATION_IDLE_STREAM ? TIMING_FLOOR_NS : 0;
    add_to_union(&meter->low, MIN(op->start_ns + floor_ns, op->end_ns), op->end_ns, op->start_ns);
    int64_t earliest_ns = MIN(op->start_ns, op->end_ns - op->duration_ns);
    add_to_union(&meter->high, MAX(earliest_ns, meter->usage.extent.start_ns), op->end_ns,
                 op->start_ns - longest_trim_ns);
}

static int64_t finish_union(struct rolling_union *set) {
    retire(set, INT64_MAX);
    ARRAY_FREE(set->recent.list);
    return set->retired_ns;
}

static struct device_usage read_meter(struct meter *meter, bool has_event_brackets) {
    struct device_usage usage = meter->usage;
    usage.extent.end_ns = meter->busy.reach_ns;
    usage.busy_ns = usage.busy_low_ns = usage.busy_high_ns = meter->busy.total_ns;
    usage.span_ns = usage.busy_ns + usage.idle_ns;
    usage.compute_ns = meter->compute.total_ns;
    usage.communication_ns = meter->communication.total_ns;
    usage.copy_ns = meter->copy.total_ns;
    usage.kernel_ns = meter->kernel.total_ns;
    usage.kernel_or_copy_ns = meter->kernel_or_copy.total_ns;
    usage.graph_ns = meter->graph.total_ns;
    if (has_event_brackets) {
        int64_t high_ns = finish_union(&meter->high);
        usage.busy_high_ns = MIN(high_ns, usage_observed_ns(&usage));
        usage.busy_low_ns = finish_union(&meter->low);
    }
    return usage;
}

struct usage usage_measure(const struct trace *trace, struct interval window) {
    struct meter *meters = memory_zeroed(trace->devices.count, sizeof *meters);
    ARRAY_EACH (device, trace->devices)
        meters[(*device)->index].usage =
            (struct device_usage){.device = *device, .extent.start_ns = INT64_MAX};
    struct idle_walk walk = idle_walk_begin(trace, window);
    while (idle_walk_next(&walk)) {
        struct meter *meter = &meters[walk.operation->site->activity->device->index];
        if (walk.has_gap)
            add_gap(&meter->usage, &walk.gap);
        add_operation(meter, walk.operation);
        if (trace->info.has_event_brackets)
            add_bounds(meter, walk.operation, trace->longest_trim_ns);
    }
    struct usage usage = {0};
    int64_t most_ns = 0;
    for (size_t i = 0; i < trace->devices.count; i++) {
        if (meters[i].usage.operations)
            ARRAY_PUSH(usage.devices, read_meter(&meters[i], trace->info.has_event_brackets));
        most_ns = MAX(most_ns, meters[i].busy.total_ns);
    }
    ARRAY_EACH (device, usage.devices)
        device->is_main = device->busy_ns >= most_ns / 10;
    free(meters);
    return usage;
}

void usage_clear(struct usage *usage) {
    ARRAY_FREE(usage->devices);
}

struct device_usage usage_mean(const struct usage *usage) {
    struct device_usage mean = {0};
    int64_t count = 0;
    ARRAY_EACH (device, usage->devices)
        count += device->is_main;
    ARRAY_EACH (device, usage->devices) {
        if (!device->is_main || count == 0)
            continue;
#define ADD(field) (mean.field += device->field / count)
        ADD(span_ns), ADD(busy_ns), ADD(idle_ns), ADD(unobserved_ns), ADD(compute_ns);
        ADD(communication_ns), ADD(copy_ns), ADD(kernel_ns), ADD(kernel_or_copy_ns), ADD(graph_ns);
        ADD(busy_low_ns), ADD(busy_high_ns);
        for (int cause = 0; cause < IDLE_CAUSES; cause++)
            ADD(idle_cause_ns[cause]);
#undef ADD
        mean.operations += device->operations;
    }
    return mean;
}
