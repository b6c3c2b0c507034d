#include "analyzer/rules/copy_loss.h"

struct survey {
    const struct rule_context *context;
    bool (*is_chosen)(const struct operation *copy);
    struct copy_loss loss;
};

static bool picks(const struct survey *survey, const struct operation *op) {
    const struct activity *activity = op->site->activity;
    return activity->kind == OPERATION_COPY && op->bytes != UNKNOWN &&
           activity->device == survey->loss.device->device && survey->is_chosen(op);
}

static void charge(struct survey *survey, const struct operation *copy, int64_t ns) {
    blame_add(&survey->loss.blame, survey->context->analysis, copy->site, ns);
}

static void add_gap(struct survey *survey, const struct idle_gap *gap) {
    const int64_t *ns = gap->cause_ns;
    int64_t lost_ns = ns[IDLE_SYNC] + ns[IDLE_COPY_CALL] + MIN(ns[IDLE_QUEUED], RESTART_NS);
    if (picks(survey, gap->next)) {
        survey->loss.idle_ns += lost_ns;
        charge(survey, gap->next, lost_ns);
    } else if (picks(survey, gap->previous) && operation_was_awaited(gap->previous)) {
        survey->loss.idle_ns += lost_ns;
        charge(survey, gap->previous, lost_ns);
    }
}

static void add_copy(struct survey *survey, const struct operation *copy) {
    struct copy_loss *loss = &survey->loss;
    loss->copies++;
    loss->bytes += copy->bytes;
    loss->total_ns += copy->duration_ns;
    if (!loss->longest || copy->duration_ns > loss->longest->duration_ns)
        loss->longest = copy;
    charge(survey, copy, copy->end_ns - copy->start_ns);
}

/* What the copies add to the union of the kernels. */
static int64_t exposed_ns(const struct survey *survey) {
    struct coverage kernels = {0}, both = {0};
    const struct operation_span *span = &survey->context->operations;
    for (size_t i = 0; i < span->count; i++) {
        const struct operation *op = &span->items[i];
        const struct activity *activity = op->site->activity;
        bool computes = activity->device == survey->loss.device->device &&
                        (activity->kind == OPERATION_KERNEL || activity->kind == OPERATION_GRAPH);
        if (computes)
            coverage_add(&kernels, op->start_ns, op->end_ns);
        if (computes || picks(survey, op))
            coverage_add(&both, op->start_ns, op->end_ns);
    }
    return both.total_ns - kernels.total_ns;
}

/* Walking the gaps is worth its time only if there are copies to blame them on. */
static struct copy_loss survey_device(struct survey survey) {
    const struct rule_context *context = survey.context;
    for (size_t i = 0; i < context->operations.count; i++)
        if (picks(&survey, &context->operations.items[i]))
            add_copy(&survey, &context->operations.items[i]);
    if (!survey.loss.copies)
        return survey.loss;
    struct idle_walk walk = idle_walk_begin(context->analysis, context->steps->steady);
    while (idle_walk_next(&walk))
        if (walk.has_gap)
            add_gap(&survey, &walk.gap);
    survey.loss.exposed_ns = exposed_ns(&survey);
    return survey.loss;
}

bool copy_loss_of(struct rule_context *context, bool (*is_chosen)(const struct operation *copy),
                  struct copy_loss *loss) {
    *loss = (struct copy_loss){0};
    ARRAY_EACH (device, context->usage->devices) {
        if (!device->is_main || !device->copy_ns)
            continue;
        struct copy_loss own =
            survey_device((struct survey){context, is_chosen, {.device = device}});
        int64_t own_ns = own.exposed_ns + own.idle_ns;
        bool is_worst =
            own_ns > loss->exposed_ns + loss->idle_ns && (double)own_ns >= context->least_ns;
        free(is_worst ? loss->blame.ns : own.blame.ns);
        if (is_worst)
            *loss = own;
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
