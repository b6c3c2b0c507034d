/* The host waits for the GPU, which then has nothing queued. */
#include "analyzer/rules/pytorch_signs.h"
#include "analyzer/rules/rule.h"
#include "analyzer/trace/sort.h"

#include <string.h>

/* Whether the longest of its gaps begins with the end of a copy to the host. */
static bool follows_copy_to_host(const struct trace *trace, const struct example *gap) {
    size_t after = COUNT_BELOW(trace->operations, gap->start_ns);
    const char *direction =
        after ? trace->operations.items[after - 1].site->activity->direction : NULL;
    return direction && strstr(direction, "toH");
}

void rule_sync(const struct rule_input *input, struct findings *found) {
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_SYNC);
    if (!loss)
        return;
    idle_place_list places = idle_places_of_each(loss);
    ARRAY_EACH (place, places) {
        const struct site *wait = place->worst_site;
        bool is_wait = !wait->activity || wait->activity->kind == OPERATION_COPY;
        bool reads = follows_copy_to_host(input->steady->trace, &place->finding.example);
        place->finding.evidence.sync = (struct sync_evidence){
            .idle = place->idle,
            .costliest_api = is_wait && wait->api != place->finding.place.text ? wait->api : NULL,
            .reads_results = reads,
            .pytorch = is_wait ? pytorch_signs_of_wait(input->steady, wait, reads) : WAIT_NOT_KNOWN,
        };
        ARRAY_PUSH(found->list, place->finding);
    }
    ARRAY_FREE(places);
}
