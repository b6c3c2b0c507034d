/* The GPU idles while the host allocates or frees memory. */
#include "analyzer/rules/idle_loss.h"

void rule_allocation(struct rule_context *context) {
    struct idle_loss loss;
    if (!idle_loss_of(context, IDLE_ALLOCATION, &loss))
        return;
    const struct site *call = blame_worst_site(loss.blame, context->analysis);
    struct finding finding =
        idle_loss_finding(context, &loss, "while the host allocates or frees memory");
    words_append(&finding.evidence, ": %s in all, the longest %s.",
                 words_counted((double)loss.gaps, "gap").text,
                 words_duration((double)loss.longest_ns).text);
    if (!call->activity)
        words_append(&finding.evidence, " The costliest call is %s.", call->api);
    blame_locate(loss.blame, context->analysis, &finding);
    finding.recommendation =
        memory_copy_text("Allocate once, before the work starts, and reuse the buffers; or take "
                         "them from a pool, such as that of cudaMallocAsync.");
    rule_report(context, finding);
}
