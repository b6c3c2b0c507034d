#include "analyzer/rules/copy_loss.h"

struct costed_copy {
    const struct operation *op;
    int64_t idle_ns;
};

/* One for each device. */
struct device_copies {
    ARRAY(struct costed_copy) copies;
    struct intervals kernels; /* Only where they meet a copy. */
    int64_t kernel_reach_ns, copy_reach_ns;
};

typedef ARRAY(struct device_copies) survey;

static bool is_copy(const struct operation *op) {
    return op->site->activity->kind == OPERATION_COPY && op->bytes != UNKNOWN;
}

bool copy_is_large_and_pageable(const struct operation *copy) {
    return copy->flags & OPERATION_PAGEABLE && copy->bytes >= SMALL_COPY_BYTES;
}

static int64_t lost_ns(const struct idle_gap *gap) {
    const int64_t *ns = gap->cause_ns;
    return ns[IDLE_SYNC] + ns[IDLE_COPY_CALL] +
           MIN(ns[IDLE_QUEUED] + ns[IDLE_LAUNCH_BOUND], RESTART_NS);
}

static void add_operation(struct device_copies *device, const struct idle_walk *walk) {
    const struct operation *op = walk->operation;
    enum operation_kind kind = op->site->activity->kind;
    struct costed_copy *last =
        device->copies.count ? &device->copies.items[device->copies.count - 1] : NULL;
    int64_t idle_ns = walk->has_gap ? lost_ns(&walk->gap) : 0;
    if (is_copy(op)) {
        ARRAY_PUSH(device->copies, (struct costed_copy){op, idle_ns});
        if (device->kernel_reach_ns > op->start_ns)
            intervals_add(&device->kernels, op->start_ns, device->kernel_reach_ns);
        device->copy_reach_ns = MAX(device->copy_reach_ns, op->end_ns);
        return;
    }
    if (idle_ns && last && last->op == walk->gap.previous && operation_was_awaited(last->op))
        last->idle_ns += idle_ns;
    if (kind == OPERATION_KERNEL || kind == OPERATION_GRAPH) {
        if (device->copy_reach_ns > op->start_ns)
            intervals_add(&device->kernels, op->start_ns, op->end_ns);
        device->kernel_reach_ns = MAX(device->kernel_reach_ns, op->end_ns);
    }
}

static void compute(struct analysis *analysis, void *value) {
    survey *devices = value;
    for (size_t i = 0; i < analysis->devices.count; i++)
        ARRAY_PUSH(*devices, (struct device_copies){.kernel_reach_ns = INT64_MIN,
                                                    .copy_reach_ns = INT64_MIN});
    struct idle_walk walk = idle_walk_begin(analysis, analysis_steps(analysis)->steady);
    while (idle_walk_next(&walk) && devices->items)
        add_operation(&devices->items[walk.operation->site->activity->device->index], &walk);
    ARRAY_EACH (device, *devices)
        intervals_merge(&device->kernels);
}

static void release(void *value) {
    survey *devices = value;
    ARRAY_EACH (device, *devices) {
        ARRAY_FREE(device->copies);
        ARRAY_FREE(device->kernels.list);
    }
    ARRAY_FREE(*devices);
}

static struct copy_loss loss_on(struct analysis *analysis, const struct device_usage *usage,
                                bool (*is_chosen)(const struct operation *copy)) {
    static const struct analysis_part PART = {sizeof(survey), compute, release};
    const survey *devices = analysis_get(analysis, &PART);
    const struct device_copies *device = &devices->items[usage->device->index];
    struct copy_loss loss = {.device = usage};
    int64_t reach_ns = INT64_MIN;
    size_t hint = 0;
    ARRAY_EACH (copy, device->copies) {
        const struct operation *op = copy->op;
        if (!is_chosen(op))
            continue;
        struct interval fresh = {MAX(op->start_ns, reach_ns), MAX(op->end_ns, reach_ns)};
        int64_t exposed_ns =
            fresh.end_ns - fresh.start_ns - intervals_overlap_ns(&device->kernels, &hint, fresh);
        reach_ns = fresh.end_ns;
        loss.copies++;
        loss.bytes += op->bytes;
        loss.total_ns += op->duration_ns;
        loss.exposed_ns += exposed_ns;
        loss.idle_ns += copy->idle_ns;
        if (!loss.longest || op->duration_ns > loss.longest->duration_ns)
            loss.longest = op;
        blame_add(&loss.blame, analysis, op->site, exposed_ns + copy->idle_ns);
    }
    return loss;
}

bool copy_loss_of(struct rule_context *context, bool (*is_chosen)(const struct operation *copy),
                  struct copy_loss *loss) {
    *loss = (struct copy_loss){0};
    ARRAY_EACH (device, context->usage->devices) {
        if (!device->is_main || !device->copy_ns)
            continue;
        struct copy_loss own = loss_on(context->analysis, device, is_chosen);
        int64_t own_ns = own.exposed_ns + own.idle_ns;
        bool is_worst =
            own_ns > loss->exposed_ns + loss->idle_ns && (double)own_ns >= context->least_ns;
        if (is_worst) {
            struct copy_loss smaller = *loss;
            *loss = own;
            own = smaller;
        }
        free(own.blame.ns);
    }
    return loss->copies > 0;
}

void copy_loss_report(struct rule_context *context, struct copy_loss *loss,
                      struct finding finding) {
    blame_locate(&loss->blame, context->analysis, &finding);
    finding.example = example_of(loss->longest);
    free(loss->blame.ns);
    rule_report(context, finding);
}
