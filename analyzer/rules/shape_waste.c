#include "analyzer/rules/shape_waste.h"

#include "analyzer/rules/queries.sql.h"

#include <string.h>

/* The kernel that ends last so far on a device, and how much of it no other has overlapped. */
struct running {
    const struct operation *op;
    int64_t alone_ns, overlapped_until_ns;
};

static void credit(shape_times *times, const struct operation *op, int64_t alone_ns) {
    const struct activity *activity = op->site->activity;
    if (activity->is_communication || op->flags & OPERATION_FIRST_LAUNCH)
        return;
    struct shape_time *time = &times->items[activity->by_shape->index];
    time->launches++;
    time->total_ns += op->duration_ns;
    time->improvable_ns += MAX(alone_ns - TIMING_FLOOR_NS / 2, 0);
    if (!time->longest || op->duration_ns > time->longest->duration_ns)
        time->longest = op;
}

static void add_kernel(shape_times *times, struct running *last, const struct operation *op) {
    int64_t shared_until_ns = op->start_ns;
    if (last->op && last->op->end_ns > op->start_ns) {
        shared_until_ns = MIN(last->op->end_ns, op->end_ns);
        last->alone_ns -= MAX(shared_until_ns - MAX(op->start_ns, last->overlapped_until_ns), 0);
        last->overlapped_until_ns = MAX(last->overlapped_until_ns, shared_until_ns);
        if (op->end_ns <= last->op->end_ns) {
            credit(times, op, 0);
            return;
        }
    }
    if (last->op)
        credit(times, last->op, last->alone_ns);
    *last = (struct running){op, op->end_ns - shared_until_ns, shared_until_ns};
}

static void compute(struct analysis *analysis, void *value) {
    shape_times *times = value;
    ARRAY_EACH (shape, analysis->shapes)
        ARRAY_PUSH(*times, (struct shape_time){.activity = (*shape)->activity});
    struct running *running = memory_zeroed(analysis->devices.count, sizeof *running);
    struct operation_span span = steps_steady_operations(analysis);
    for (size_t i = 0; i < span.count && times->items; i++) {
        const struct activity *activity = span.items[i].site->activity;
        if (activity->kind == OPERATION_KERNEL)
            add_kernel(times, &running[activity->device->index], &span.items[i]);
    }
    for (size_t i = 0; i < analysis->devices.count && times->items; i++)
        if (running[i].op)
            credit(times, running[i].op, running[i].alone_ns);
    free(running);
}

static void release(void *times) {
    ARRAY_FREE(*(shape_times *)times);
}

const shape_times *shape_times_of(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(shape_times), compute, release};
    return analysis_get(analysis, &PART);
}

/* Of one kernel on one device. */
struct kernel_loss {
    double ns, worst_ns;
    const struct shape_time *worst;
    size_t shapes;
};

static void report_kernel(struct rule_context *context, const struct shape_rule *rule,
                          const struct kernel_loss *loss) {
    const struct shape_time *time = loss->worst;
    const struct activity *activity = time->activity;
    struct launch_fit fit = launch_fit_of(activity);
    struct finding finding = {
        .location = memory_copy_text(activity->name),
        .is_kernel = true,
        .ceiling_ns = loss->ns,
        .evidence = memory_format(
            "%s%s, of %s on average: ",
            words_counted(rule_each_step(context, (double)time->launches), "launch").text,
            rule_a_step(context),
            words_duration((double)time->total_ns / (double)time->launches).text),
        .query = rule_query(context, SQL_EVIDENCE_SHAPES, activity->name),
        .example = example_of(time->longest),
    };
    rule->describe(activity, &fit, &finding);
    if (loss->shapes > 1)
        words_append(&finding.evidence, " The figure includes %s with the same fault.",
                     words_counted((double)loss->shapes - 1, "more launch shape").text);
    const struct caller *caller = time->longest->site->caller;
    if (caller && caller->has_function)
        words_append(&finding.evidence, " Launched from %s.", caller->location);
    rule_report(context, finding);
}

void shape_rule_apply(struct rule_context *context, const struct shape_rule *rule) {
    struct map losses = {0};
    const shape_times *times = shape_times_of(context->analysis);
    ARRAY_EACH (time, *times) {
        if (!time->improvable_ns)
            continue;
        struct launch_fit fit = launch_fit_of(time->activity);
        double ns = rule->waste_of(time->activity, &fit) * (double)time->improvable_ns;
        if (!(ns > 0))
            continue;
        const void *key[] = {time->activity->name, time->activity->device};
        struct kernel_loss *loss =
            memory_check(map_put(&losses, key, sizeof key, sizeof *loss, NULL));
        loss->ns += ns;
        loss->shapes++;
        if (ns > loss->worst_ns) {
            loss->worst_ns = ns;
            loss->worst = time;
        }
    }
    MAP_EACH (struct kernel_loss, loss, &losses)
        if (loss->ns >= context->least_ns)
            report_kernel(context, rule, loss);
    map_clear(&losses);
}

bool kernel_is_from_library(const char *name) {
    static const char *const PARTS[] = {"at::native",
                                        "at_cuda_detail",
                                        "cudnn",
                                        "cublas",
                                        "cutlass",
                                        "cub::",
                                        "thrust::",
                                        "_xmma_",
                                        "nvjet_",
                                        "maxwell_",
                                        "pascal_",
                                        "volta_",
                                        "turing_",
                                        "ampere_",
                                        "hopper_",
                                        "fmha_",
                                        "flash_",
                                        "flash::",
                                        "fbgemm",
                                        "Cijk_",
                                        "grad_engine",
                                        "_alg0_engine",
                                        "implicit_convolve",
                                        "winograd",
                                        "regular_fft",
                                        "vector_fft",
                                        "fft2d_",
                                        "gemv2",
                                        "gemmk1"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strstr(name, PARTS[i]))
            return true;
    return false;
}
