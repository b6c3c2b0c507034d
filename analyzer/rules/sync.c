/* The host waits for the GPU, which then has nothing queued. */
#include "analyzer/rules/idle_loss.h"

void rule_sync(struct rule_context *context) {
    struct idle_loss loss;
    if (!idle_loss_of(context, IDLE_SYNC, &loss))
        return;
    const struct site *wait = blame_worst_site(loss.blame, context->analysis);
    bool is_copy = wait->activity && wait->activity->kind == OPERATION_COPY;
    struct finding finding = idle_loss_finding(context, &loss, "after the host has waited for it");
    words_append(&finding.evidence, ": %s%s, followed on average by %s with nothing queued.",
                 words_counted(rule_each_step(context, (double)loss.gaps), "wait").text,
                 rule_a_step(context), words_duration((double)loss.ns / (double)loss.gaps).text);
    if (wait->api && (is_copy || (!wait->activity && (wait->caller || wait->range))))
        words_append(&finding.evidence, " The costliest is %s.", wait->api);
    blame_locate(loss.blame, context->analysis, &finding);
    finding.recommendation = memory_copy_text(
        is_copy ? "Keep results on the device and read them less often, or copy asynchronously "
                  "with pinned memory and read them a step later."
                : "Remove the wait: a stream keeps its own order, and cudaStreamWaitEvent orders "
                  "two. If the host needs a result, launch the next work before waiting.");
    rule_report(context, finding);
}
