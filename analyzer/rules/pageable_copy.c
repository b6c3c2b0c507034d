/* Large copies go through pageable memory, which the driver must stage while the host waits. */
#include "analyzer/rules/copy_loss.h"
#include "analyzer/rules/queries.sql.h"

void rule_pageable_copy(struct rule_context *context) {
    struct copy_loss loss;
    if (!copy_loss_of(context, copy_is_large_and_pageable, &loss))
        return;
    char *condition = memory_format(" %s", SQL_EVIDENCE_IS_PAGEABLE);
    double ceiling_ns = (double)(loss.exposed_ns + loss.idle_ns);
    copy_loss_report(
        context, &loss,
        (struct finding){
            .ceiling_ns = ceiling_ns,
            .evidence = memory_format(
                "%s%s to or from pageable memory: %s at %s GB/s, with no kernel running for %s.",
                words_counted(rule_each_step(context, (double)loss.copies), "copy").text,
                rule_a_step(context), words_bytes(rule_each_step(context, (double)loss.bytes)).text,
                words_number((double)loss.bytes / (double)MAX(loss.total_ns, 1)).text,
                words_duration(rule_each_step(context, ceiling_ns)).text),
            .recommendation = memory_copy_text(
                "Use pinned buffers (cudaMallocHost, cudaHostRegister, or pin_memory=True in "
                "PyTorch), which copy faster and asynchronously. Then copy on another stream, "
                "while the kernels run."),
            .query = rule_query(context, SQL_EVIDENCE_COPIES, ">=", SMALL_COPY_BYTES, condition),
        });
    free(condition);
}
