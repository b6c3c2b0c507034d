/* NCCL's kernels run while no other kernel does. */
#include "analyzer/rules/blame.h"
#include "analyzer/rules/queries.sql.h"

static int64_t exposed_ns(const struct device_usage *device) {
    return device->kernel_ns - device->compute_ns;
}

void rule_exposed_communication(struct rule_context *context) {
    const struct device_usage *worst = NULL;
    ARRAY_EACH (device, context->usage->devices)
        if (exposed_ns(device) > (worst ? exposed_ns(worst) : 0))
            worst = device;
    /* With only some kernels in view, any overlap is hidden from it. */
    if (!worst || context->analysis->filter->kernel)
        return;
    struct blame blame = {0};
    const struct operation *longest = NULL;
    for (size_t i = 0; i < context->operations.count; i++) {
        const struct operation *op = &context->operations.items[i];
        if (!op->site->activity->is_communication || op->site->activity->device != worst->device)
            continue;
        blame_add(&blame, context->analysis, op->site, op->duration_ns);
        longest = !longest || op->duration_ns > longest->duration_ns ? op : longest;
    }
    const struct site *site = blame_worst_site(&blame, context->analysis);
    free(blame.ns);
    if (!site || !longest)
        return;
    rule_report(
        context,
        (struct finding){
            .location = memory_copy_text(site->activity->name),
            .is_kernel = true,
            .ceiling_ns = (double)exposed_ns(worst),
            .evidence = memory_format(
                "NCCL runs for %s%s, and %s of that overlaps no compute. It includes any wait for "
                "a slower rank.",
                words_duration(rule_each_step(context, (double)worst->communication_ns)).text,
                rule_a_step(context),
                words_share((double)exposed_ns(worst) / (double)worst->communication_ns).text),
            .recommendation = memory_copy_text(
                "Report on all ranks together to rule out a straggler. Then start each collective "
                "as soon as its data is ready, on its own stream, or send fewer bytes."),
            .query = rule_query(context, SQL_EVIDENCE_COMMUNICATION),
            .example = example_of(longest),
        });
}
