/* The host waits for the GPU, which then has nothing queued. */
#include "analyzer/rules/rule.h"

void rule_sync(const struct rule_input *input, struct findings *found) {
    const struct steady_state *steady = input->steady;
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_SYNC);
    if (!loss)
        return;
    const struct site *wait = blame_worst_site(&loss->blame, steady->trace);
    bool is_copy = wait->activity && wait->activity->kind == OPERATION_COPY;
    /* With no call site or range, the API's name is already the finding's place. */
    bool is_located_call = !wait->activity && (wait->caller || wait->range);
    struct finding finding = idle_loss_finding(loss, steady->trace);
    finding.evidence.sync = (struct sync_evidence){
        .idle = loss->idle,
        .costliest_api = is_copy || is_located_call ? wait->api : NULL,
        .is_copy = is_copy,
    };
    ARRAY_PUSH(found->list, finding);
}
