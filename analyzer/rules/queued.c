/* Work has been submitted and does not start: launch latency, or a dependency. */
#include "analyzer/rules/idle_loss.h"

void rule_queued(struct rule_context *context) {
    struct idle_loss loss;
    if (!idle_loss_of(context, IDLE_QUEUED, &loss))
        return;
    double mean_ns = (double)loss.ns / (double)loss.gaps;
    struct finding finding =
        idle_loss_finding(context, &loss, "although its next operation has been launched");
    words_append(&finding.evidence, ": %s%s, of %s on average.",
                 words_counted(rule_each_step(context, (double)loss.gaps), "gap").text,
                 rule_a_step(context), words_duration(mean_ns).text);
    blame_locate(loss.blame, context->analysis, &finding);
    finding.recommendation = memory_copy_text(
        mean_ns > RESTART_NS
            ? "Gaps this long mean that it waits for something unseen: an event on another device, "
              "a host function, or another process on the GPU. Remove that dependency, or give the "
              "device other work meanwhile."
            : "This is the latency of starting each operation, so run fewer and longer ones: fuse "
              "neighbouring kernels.");
    rule_report(context, finding);
}
