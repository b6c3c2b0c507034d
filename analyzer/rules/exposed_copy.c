/* Large transfers run while no kernel does, although there are kernels to hide them behind. */
#include "analyzer/rules/copy_loss.h"
#include "analyzer/rules/queries.sql.h"

#include <string.h>

/* A copy within a device competes with its kernels for the same memory. */
static bool is_large_transfer(const struct operation *copy) {
    const char *direction = copy->site->activity->direction;
    return copy->bytes >= SMALL_COPY_BYTES && direction && strpbrk(direction, "HP");
}

/* Such copies cannot overlap until they are pinned, which `pageable_copy` says already. */
static bool is_due_to_pageable(struct rule_context *context, const struct copy_loss *loss) {
    struct copy_loss pageable;
    if (!copy_loss_of(context, copy_is_large_and_pageable, &pageable))
        return false;
    free(pageable.blame.ns);
    int64_t rest_ns = loss->exposed_ns + loss->idle_ns - pageable.exposed_ns - pageable.idle_ns;
    return pageable.device == loss->device && (double)rest_ns < context->least_ns;
}

void rule_exposed_copy(struct rule_context *context) {
    struct copy_loss loss;
    if (!copy_loss_of(context, is_large_transfer, &loss))
        return;
    const struct device_usage *device = loss.device;
    int64_t cover_ns = device->kernel_or_copy_ns - device->copy_ns + device->graph_ns;
    int64_t hidden_ns = MIN(loss.exposed_ns, cover_ns);
    bool is_worth_saying =
        (double)hidden_ns >= context->least_ns && !is_due_to_pageable(context, &loss);
    copy_loss_report(
        context, &loss,
        (struct finding){
            .ceiling_ns = is_worth_saying ? (double)(hidden_ns + loss.idle_ns) : 0,
            .evidence = memory_format(
                "%s%s of copies (%s) overlap no kernel, and %s of kernels overlap no copy.",
                words_duration(rule_each_step(context, (double)loss.exposed_ns)).text,
                rule_a_step(context), words_bytes(rule_each_step(context, (double)loss.bytes)).text,
                words_duration(rule_each_step(context, (double)cover_ns)).text),
            .recommendation = memory_copy_text(
                "Copy the next part with cudaMemcpyAsync, from pinned memory and on another "
                "stream, while the kernels work on this one."),
            .query = rule_query(context, SQL_EVIDENCE_COPIES, ">=", SMALL_COPY_BYTES, ""),
        });
}
