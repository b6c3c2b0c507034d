/* The host goes a millisecond or more without a CUDA call, and the GPU runs out of work. */
#include "analyzer/rules/idle_loss.h"
#include "analyzer/rules/reads.sql.h"
#include "analyzer/trace/load.h"

#include <string.h>

struct overlap {
    double stalled_ns, open_ns;
};

static struct intervals stalls_of(const struct rule_context *context, const struct device *device) {
    struct intervals stalls = {0};
    struct idle_walk walk = idle_walk_begin(context->analysis, context->steps->steady);
    while (idle_walk_next(&walk))
        if (walk.has_gap && walk.gap.cause_ns[IDLE_HOST_STALL] &&
            walk.operation->site->activity->device == device)
            intervals_add(&stalls, walk.gap.start_ns, walk.gap.end_ns);
    intervals_merge(&stalls);
    return stalls;
}

/* The tightest range that was open through most of the stalls, if it says more than the step. */
static const char *range_during(const struct rule_context *context, const struct idle_loss *loss) {
    struct analysis *analysis = context->analysis;
    if (!analysis->ranges.count)
        return NULL;
    struct intervals stalls = stalls_of(context, loss->device->device);
    struct overlap *overlaps = memory_zeroed(analysis->range_families.count, sizeof *overlaps);
    size_t hint = 0;
    sqlite3_stmt *row = session_query(analysis->session, SQL_LONG_RANGES, NO_VALUES);
    while (session_step(analysis->session, row)) {
        struct interval open;
        const struct range *range = load_range(analysis, row, &(int64_t){0}, &open);
        if (!range)
            continue;
        struct overlap *overlap = &overlaps[range->family->index];
        overlap->open_ns += (double)(open.end_ns - open.start_ns);
        overlap->stalled_ns += (double)intervals_overlap_ns(&stalls, &hint, open);
    }
    const struct range_family *best = NULL;
    ARRAY_EACH (family, analysis->range_families) {
        const struct overlap *overlap = &overlaps[(*family)->index];
        if (2 * overlap->stalled_ns >= (double)loss->ns && (*family)->brief &&
            (*family)->label != context->steps->marker &&
            (!best || overlap->open_ns < overlaps[best->index].open_ns))
            best = *family;
    }
    free(overlaps);
    ARRAY_FREE(stalls.list);
    return best ? best->brief : NULL;
}

void rule_host_stall(struct rule_context *context) {
    struct idle_loss loss;
    if (!idle_loss_of(context, IDLE_HOST_STALL, &loss))
        return;
    struct finding finding =
        idle_loss_finding(context, &loss, "while the host makes no CUDA call for 1 ms or more");
    words_append(&finding.evidence, ": %s in all, the longest %s.",
                 words_counted((double)loss.gaps, "gap").text,
                 words_duration((double)loss.longest_ns).text);
    finding.location = memory_copy_text(range_during(context, &loss));
    bool loads_data = finding.location && strstr(finding.location, "DataLoader");
    if (!finding.location) {
        finding.is_before = true;
        blame_locate(loss.blame, context->analysis, &finding);
    }
    finding.recommendation = memory_copy_text(
        loads_data
            ? "Load batches ahead in other processes: raise the DataLoader's num_workers, and "
              "set persistent_workers=True."
            : "Move that host work (input, preprocessing, logging) to another thread or "
              "process, or launch the next GPU work before doing it.");
    rule_report(context, finding);
}
