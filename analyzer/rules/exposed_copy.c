/* Large transfers run while no kernel does, although there are kernels to hide them behind. */
#include "analyzer/rules/rule.h"

#include <string.h>

/* A copy within a device competes with its kernels for the same memory. */
static bool is_large_transfer(const struct operation *copy) {
    const char *direction = copy->site->activity->direction;
    return copy->bytes >= SMALL_COPY_BYTES && direction && strpbrk(direction, "HP");
}

/* Such copies cannot overlap until they are pinned, which `pageable_copy` says already. */
static bool is_due_to_pageable(const struct rule_input *input, const struct copy_loss *loss) {
    struct copy_loss pageable;
    return copy_loss_of(&input->copy_costs, copy_loss_is_large_and_pageable, &pageable) &&
           pageable.device == loss->device &&
           (double)(copy_loss_ns(loss) - copy_loss_ns(&pageable)) < input->steady->least_ns;
}

void rule_exposed_copy(const struct rule_input *input, struct findings *found) {
    struct copy_loss loss;
    if (!copy_loss_of(&input->copy_costs, is_large_transfer, &loss))
        return;
    const struct device_usage *device = loss.device;
    int64_t cover_ns = device->kernel_or_copy_ns - device->copy_ns + device->graph_ns;
    int64_t hidden_ns = MIN(loss.copies.exposed_ns, cover_ns);
    if ((double)hidden_ns >= input->steady->least_ns && !is_due_to_pageable(input, &loss))
        ARRAY_PUSH(found->list, (struct finding){
                                    .ceiling_ns = (double)(hidden_ns + loss.copies.idle_ns),
                                    .place = loss.place,
                                    .example = loss.longest,
                                    .evidence.exposed_copy = {loss.copies, cover_ns},
                                });
}
