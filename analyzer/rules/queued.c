/* Work has been submitted and does not start: launch latency, or a dependency. */
#include "analyzer/rules/rule.h"

void rule_queued(const struct rule_input *input, struct findings *found) {
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_QUEUED);
    if (!loss)
        return;
    double mean_ns = (double)loss->idle.ns / (double)loss->idle.gaps;
    struct finding finding = idle_loss_finding(loss, input->steady->trace);
    finding.evidence.queued =
        (struct queued_evidence){loss->idle, .is_dependency = mean_ns > RESTART_NS};
    ARRAY_PUSH(found->list, finding);
}
