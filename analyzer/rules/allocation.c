/* The GPU idles while the host allocates or frees memory. */
#include "analyzer/rules/pytorch_signs.h"
#include "analyzer/rules/rule.h"

#include <string.h>

/* Libraries such as cuDNN call cudaFree(0) to start up, and load their code inside that call. */
#define START_UP_GAP_NS (250 * NS_PER_MS)

void rule_allocation(const struct rule_input *input, struct findings *found) {
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_ALLOCATION);
    if (!loss)
        return;
    bool has_steps = input->steady->steps->steady_count;
    idle_place_list places = idle_places_of_each(loss);
    ARRAY_EACH (place, places) {
        const char *api = place->worst_site->activity ? NULL : place->worst_site->api;
        place->finding.evidence.allocation = (struct allocation_evidence){
            .idle = place->idle,
            .pytorch = pytorch_signs_of_allocation(input->steady, place->worst_site),
            .costliest_api = api != place->finding.place.text ? api : NULL,
            .kind = !has_steps && place->idle.longest_ns >= START_UP_GAP_NS ? ALLOCATES_AT_START_UP
                    : api && strstr(api, "Async")                           ? ALLOCATES_FROM_POOL
                                                                            : ALLOCATES_OFTEN,
        };
        ARRAY_PUSH(found->list, place->finding);
    }
    ARRAY_FREE(places);
}
