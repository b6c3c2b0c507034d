/* The GPU idles while the host allocates or frees memory. */
#include "analyzer/rules/idle_loss.h"

/* Libraries such as cuDNN call cudaFree(0) to start up, and load their code inside that call. */
static const char *advice_for(const struct rule_context *context, const struct idle_loss *loss) {
    if (!context->steps->steady_count && loss->longest_ns >= 250 * NS_PER_MS)
        return "A gap this long is usually a library starting up, or a very large allocation. "
               "Warm up and allocate before the part that matters, and reuse the buffers.";
    return "Allocate once, before the work starts, and reuse the buffers; or take them from a "
           "pool, such as that of cudaMallocAsync.";
}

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
    finding.recommendation = memory_copy_text(advice_for(context, &loss));
    rule_report(context, finding);
}
