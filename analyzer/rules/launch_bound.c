/* The GPU finishes its work faster than the host can launch more. */
#include "analyzer/rules/pytorch_signs.h"
#include "analyzer/rules/rule.h"

#include <string.h>

#define SHORT_NS (10 * NS_PER_US)

/* A millisecond with no call counts as a host stall, so gaps this long are spent inside the calls.
 */
#define LOADING_GAP_NS (10 * NS_PER_MS)

/* Fewer launches than this have no repeated part to capture. */
enum { MANY_LAUNCHES = 10 };

static void find_top_operator(const struct idle_loss *loss, const struct idle_place *place,
                              struct launch_bound_evidence *evidence) {
    struct map sums = {0};
    ARRAY_EACH (site, loss->steady->trace->sites) {
        const char *name = (*site)->caller ? (*site)->caller->operator_name : NULL;
        int64_t own_ns = loss->by_site[(*site)->index].ns;
        if (!name || !own_ns || !idle_place_holds(place, *site))
            continue;
        int64_t *ns = memory_check(map_put(&sums, &name, sizeof name, sizeof *ns, NULL));
        *ns += own_ns;
        if (*ns > MAX(evidence->top_operator_ns, place->idle.ns / 5)) {
            evidence->top_operator = name;
            evidence->top_operator_ns = *ns;
        }
    }
    map_clear(&sums);
    const char *where = place->finding.place.text;
    if (where && evidence->top_operator && strstr(where, evidence->top_operator))
        evidence->top_operator = NULL;
}

void rule_launch_bound(const struct rule_input *input, struct findings *found) {
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_LAUNCH_BOUND);
    struct idle_place place;
    if (!loss || !idle_place_of_all(loss, &place) ||
        (double)place.idle.ns < input->steady->least_ns)
        return;
    const struct trace *trace = input->steady->trace;
    bool *is_of_place = memory_zeroed(trace->sites.count, sizeof *is_of_place);
    ARRAY_EACH (site, trace->sites)
        is_of_place[(*site)->index] = (*site)->activity && idle_place_holds(&place, *site);
    double all = 0, in_graphs = 0, here = 0, brief = 0;
    ARRAY_EACH (op, input->steady->operations) {
        if (op->site->activity->device != loss->device->device)
            continue;
        bool is_here = is_of_place[op->site->index];
        all++;
        in_graphs += op->flags & OPERATION_IN_GRAPH || op->site->activity->kind == OPERATION_GRAPH;
        here += is_here;
        brief += is_here && operation_running_ns(op) < SHORT_NS;
    }
    free(is_of_place);
    place.finding.evidence.launch_bound = (struct launch_bound_evidence){
        .idle = place.idle,
        .pytorch = pytorch_signs_of_launches(loss, &place),
        .pattern = (double)place.idle.ns / place.idle.gaps >= LOADING_GAP_NS ? LAUNCHES_LOAD_CODE
                   : in_graphs > 0       ? LAUNCHES_INCLUDE_GRAPHS
                   : all < MANY_LAUNCHES ? LAUNCHES_ARE_FEW
                                         : LAUNCHES_ARE_MANY,
        .operations = here,
        .short_share = brief / MAX(here, 1),
    };
    find_top_operator(loss, &place, &place.finding.evidence.launch_bound);
    ARRAY_PUSH(found->list, place.finding);
}
