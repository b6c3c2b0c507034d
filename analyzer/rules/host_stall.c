/* The host goes a millisecond or more without a CUDA call, and the GPU runs out of work. */
#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/rule.h"
#include "analyzer/trace/checked.h"

#include <string.h>

struct overlap {
    double stalled_ns, open_ns;
};

static struct intervals stalls_of(const struct steady_state *steady, const struct device *device) {
    struct intervals stalls = {0};
    struct idle_walk walk = idle_walk_begin(steady->trace, steady->steps->steady);
    while (idle_walk_next(&walk))
        if (walk.has_gap && walk.gap.cause_ns[IDLE_HOST_STALL] &&
            walk.operation->site->activity->device == device)
            intervals_add(&stalls, walk.gap.start_ns, walk.gap.end_ns);
    intervals_merge(&stalls);
    return stalls;
}

/* The tightest range that was open through most of the stalls, if it says more than the step. */
static const char *range_during(const struct steady_state *steady, const struct idle_loss *loss) {
    const struct trace *trace = steady->trace;
    if (!trace->ranges.count)
        return NULL;
    struct intervals stalls = stalls_of(steady, loss->device->device);
    struct overlap *overlaps = memory_zeroed(trace->range_families.count, sizeof *overlaps);
    size_t hint = 0;
    sqlite3_stmt *row = session_query(trace->session, SQL_LONG_RANGES, NO_VALUES);
    while (session_step(trace->session, row)) {
        struct interval open;
        const struct range *range = checked_range(trace, row, &(int64_t){0}, &open);
        if (!range)
            continue;
        struct overlap *overlap = &overlaps[range->family->index];
        overlap->open_ns += (double)(open.end_ns - open.start_ns);
        overlap->stalled_ns += (double)intervals_overlap_ns(&stalls, &hint, open);
    }
    const struct range_family *best = NULL;
    ARRAY_EACH (family, trace->range_families) {
        const struct overlap *overlap = &overlaps[(*family)->index];
        if (2 * overlap->stalled_ns >= (double)loss->idle.ns && (*family)->brief &&
            (*family)->label != steady->steps->marker &&
            (!best || overlap->open_ns < overlaps[best->index].open_ns))
            best = *family;
    }
    free(overlaps);
    ARRAY_FREE(stalls.list);
    return best ? best->brief : NULL;
}

void rule_host_stall(const struct rule_input *input, struct findings *found) {
    const struct steady_state *steady = input->steady;
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_HOST_STALL);
    if (!loss)
        return;
    const char *range = range_during(steady, loss);
    struct finding finding = idle_loss_finding(loss, steady->trace);
    if (range)
        finding.place = (struct finding_place){.text = range};
    else
        finding.place.is_before = true;
    finding.evidence.host_stall = (struct host_stall_evidence){
        loss->idle, .is_in_data_loader = range && strstr(range, "DataLoader")};
    ARRAY_PUSH(found->list, finding);
}
