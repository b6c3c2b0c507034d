/* Work has been submitted and does not start: launch latency, or a dependency. */
#include "analyzer/rules/pytorch_signs.h"
#include "analyzer/rules/rule.h"

void rule_queued(const struct rule_input *input, struct findings *found) {
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_QUEUED);
    struct idle_place place;
    if (!loss || !idle_place_of_all(loss, &place) ||
        (double)place.idle.ns < input->steady->least_ns)
        return;
    place.finding.evidence.queued = (struct queued_evidence){
        place.idle, .pytorch = pytorch_signs_of_launches(loss, &place),
        .is_dependency = (double)place.idle.ns / place.idle.gaps > RESTART_NS};
    ARRAY_PUSH(found->list, place.finding);
}
