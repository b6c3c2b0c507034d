/* The GPU finishes its work faster than the host can launch more. */
#include "analyzer/rules/rule.h"

#define SHORT_NS (10 * NS_PER_US)

/* A millisecond with no call counts as a host stall, so gaps this long are spent inside the calls.
 */
#define LOADING_GAP_NS (10 * NS_PER_MS)

void rule_launch_bound(const struct rule_input *input, struct findings *found) {
    const struct steady_state *steady = input->steady;
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_LAUNCH_BOUND);
    if (!loss)
        return;
    double all = 0, brief = 0, in_graphs = 0;
    ARRAY_EACH (op, steady->operations) {
        if (op->site->activity->device != loss->device->device)
            continue;
        all++;
        brief += operation_running_ns(op) < SHORT_NS;
        in_graphs += op->flags & OPERATION_IN_GRAPH || op->site->activity->kind == OPERATION_GRAPH;
    }
    int64_t cost_ns = steady->trace->info.recorder_cost_ns;
    struct finding finding = idle_loss_finding(loss, steady->trace);
    finding.evidence.launch_bound = (struct launch_bound_evidence){
        .idle = loss->idle,
        .pattern = loss->idle.ns / loss->idle.gaps >= LOADING_GAP_NS ? LAUNCHES_LOAD_CODE
                   : in_graphs / all > 0.5                           ? LAUNCHES_ARE_MOSTLY_GRAPHS
                                                                     : LAUNCHES_ARE_MANY,
        .operations = all,
        .short_share = brief / all,
        .recorder_cost_ns =
            cost_ns > loss->idle.ns / 4 && !loss->device->unobserved_ns ? cost_ns : 0,
    };
    ARRAY_PUSH(found->list, finding);
}
