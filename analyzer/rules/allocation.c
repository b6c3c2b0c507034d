/* The GPU idles while the host allocates or frees memory. */
#include "analyzer/rules/rule.h"

/* Libraries such as cuDNN call cudaFree(0) to start up, and load their code inside that call. */
#define START_UP_GAP_NS (250 * NS_PER_MS)

void rule_allocation(const struct rule_input *input, struct findings *found) {
    const struct steady_state *steady = input->steady;
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_ALLOCATION);
    if (!loss)
        return;
    const struct site *call = blame_worst_site(&loss->blame, steady->trace);
    struct finding finding = idle_loss_finding(loss, steady->trace);
    finding.evidence.allocation = (struct allocation_evidence){
        .idle = loss->idle,
        .costliest_api = call->activity ? NULL : call->api,
        .is_start_up = !steady->steps->steady_count && loss->idle.longest_ns >= START_UP_GAP_NS,
    };
    ARRAY_PUSH(found->list, finding);
}
