/* The GPU finishes its work faster than the host can launch more. */
#include "analyzer/rules/pytorch_signs.h"
#include "analyzer/rules/rule.h"
#include "analyzer/text/text.h"

#include <math.h>
#include <string.h>

#define SHORT_NS (10 * NS_PER_US)

/* A millisecond with no call counts as a host stall, so gaps this long are spent inside the calls.
 */
#define LOADING_GAP_NS (10 * NS_PER_MS)

/* Fewer launches than this have no repeated part to capture. */
enum { MANY_LAUNCHES = 10 };

/* A line that waits this often keeps the host from getting ahead, and a graph from being captured.
 */
enum { MOST_LAUNCHES_FOR_A_WAIT = 20, LEAST_WAITS_IN_A_STEP = 2 };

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

static bool has_download(const struct trace *trace, const char *line) {
    ARRAY_EACH (site, trace->sites)
        if ((*site)->activity && (*site)->caller && (*site)->caller->location == line &&
            texts_equal((*site)->activity->direction, "DtoH"))
            return true;
    return false;
}

/* Such waits find the device idle already, so little of the time counts as theirs. */
static void find_frequent_wait(const struct idle_loss *loss, const struct idle_place *place,
                               struct launch_bound_evidence *evidence) {
    const struct steady_state *steady = loss->steady;
    int64_t *by_site = memory_zeroed(steady->trace->sites.count, sizeof *by_site);
    size_t hint = 0;
    ARRAY_EACH (call, steady->trace->calls)
        by_site[call->site->index] +=
            call->site->call_kind == CALL_SYNC &&
            intervals_overlap_ns(&steady->steps->steady_parts, &hint,
                                 (struct interval){call->start_ns, call->start_ns + 1});
    double least = fmax(fmax(evidence->operations / MOST_LAUNCHES_FOR_A_WAIT, MANY_LAUNCHES),
                        LEAST_WAITS_IN_A_STEP * (double)steady->steps->steady_count);
    struct map sums = {0};
    ARRAY_EACH (site, steady->trace->sites) {
        const char *line =
            (*site)->caller && (*site)->caller->file ? (*site)->caller->location : NULL;
        if (!line || !by_site[(*site)->index] ||
            !device_is_fed_by(loss->device->device, (*site)->thread) ||
            (place->grouping != BY_LINE && !idle_place_holds(place, *site)))
            continue;
        double *waits = memory_check(map_put(&sums, &line, sizeof line, sizeof *waits, NULL));
        *waits += (double)by_site[(*site)->index];
        if (*waits >= least && *waits > evidence->waits) {
            evidence->wait_place = line;
            evidence->waits = *waits;
            evidence->wait =
                pytorch_signs_of_wait(steady, *site, has_download(steady->trace, line));
        }
    }
    map_clear(&sums);
    free(by_site);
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
    find_frequent_wait(loss, &place, &place.finding.evidence.launch_bound);
    ARRAY_PUSH(found->list, place.finding);
}
