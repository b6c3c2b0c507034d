/* NCCL's kernels run while no other kernel does. */
#include "analyzer/rules/blame.h"
#include "analyzer/rules/rule.h"

static int64_t exposed_ns(const struct device_usage *device) {
    return device->kernel_ns - device->compute_ns;
}

void rule_exposed_communication(const struct rule_input *input, struct findings *found) {
    const struct steady_state *steady = input->steady;
    const struct device_usage *worst = NULL;
    ARRAY_EACH (device, steady->usage->devices)
        if (exposed_ns(device) > (worst ? exposed_ns(worst) : 0))
            worst = device;
    /* Under --kernel, the compute that overlaps may have been filtered out. */
    if (!worst || steady->trace->filter->kernel)
        return;
    struct blame blame = {0};
    const struct operation *longest = NULL;
    for (size_t i = 0; i < steady->operations.count; i++) {
        const struct operation *op = &steady->operations.items[i];
        if (!op->site->activity->is_communication || op->site->activity->device != worst->device)
            continue;
        blame_add(&blame, steady->trace, op->site, op->duration_ns);
        longest = !longest || op->duration_ns > longest->duration_ns ? op : longest;
    }
    const struct site *site = blame_worst_site(&blame, steady->trace);
    free(blame.ns);
    if (!site || !longest)
        return;
    ARRAY_PUSH(found->list,
               (struct finding){
                   .ceiling_ns = (double)exposed_ns(worst),
                   .place = {PLACE_OPERATION, site->activity->name},
                   .example = finding_example_of(longest),
                   .evidence.exposed_communication = {worst->communication_ns, exposed_ns(worst)},
               });
}
