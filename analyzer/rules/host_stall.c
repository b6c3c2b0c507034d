/* The host goes a millisecond or more without giving the GPU work, and the GPU runs out of it. */
#include "analyzer/rules/rule.h"
#include "analyzer/rules/stall_code.h"
#include "analyzer/rules/stall_ranges.h"

#include <math.h>
#include <string.h>

static struct host_stall_evidence evidence_in(const char *range, struct idle_evidence idle) {
    const char *slash = strrchr(range, '/'), *name = slash ? slash + 1 : range;
    struct host_stall_evidence evidence = {.idle = idle, .kind = STALL_IN_HOST_WORK};
    if (strstr(name, "_MultiProcessingDataLoaderIter"))
        evidence.kind = STALL_FOR_WORKERS;
    else if (strstr(name, "_SingleProcessDataLoaderIter"))
        evidence.kind = STALL_IN_LOADER;
    else if (strstr(name, "(dynamo_timed)") || strcasestr(name, "compile_"))
        evidence.kind = STALL_IN_COMPILER;
    else if (strstr(name, "aten::") || strcasestr(name, "backward") ||
             strcasestr(name, "optimizer"))
        evidence.kind = STALL_IN_FRAMEWORK;
    return evidence;
}

static struct host_stall_evidence evidence_of_samples(struct stall_detail detail,
                                                      struct idle_evidence idle) {
    struct host_stall_evidence evidence = {.idle = idle, .detail = detail};
    if (detail.work == WORK_LOADING)
        evidence.kind = STALL_IN_LOADER;
    else if (detail.work == WORK_AWAITING_WORKERS)
        evidence.kind = STALL_FOR_WORKERS;
    else if (detail.work == WORK_COMPILING || detail.work == WORK_TORCH_COMPILE)
        evidence.kind = STALL_IN_COMPILER;
    else if (detail.work == WORK_BACKWARD || detail.work == WORK_OPTIMIZER || detail.operator_name)
        evidence.kind = STALL_IN_FRAMEWORK;
    return evidence;
}

/* The windows of a sampled session may hold less than their share of the stalls, or more. */
static void follow_pace(const struct idle_loss *loss, struct findings *found, size_t first) {
    int64_t more_ns = loss->steady->steps->stall_correction_ns;
    if (more_ns > 0) {
        struct stall_code code = stall_code_between_windows(loss);
        const char *range = code.name ? code.name : stall_ranges_between_windows(loss->steady);
        struct idle_evidence idle = idle_loss_evidence(loss, &(struct idle_sum){.ns = more_ns});
        struct finding finding = {.ceiling_ns = (double)more_ns,
                                  .place.text = range,
                                  .example = {UNKNOWN, loss->steady->steps->run.start_ns,
                                              loss->steady->steps->run.end_ns},
                                  .evidence.host_stall =
                                      code.name ? evidence_of_samples(code.detail, idle)
                                                : evidence_in(range ? range : "", idle)};
        finding.evidence.host_stall.was_missed = true;
        ARRAY_PUSH(found->list, finding);
        return;
    }
    double kept_ns = (double)loss->device->idle_cause_ns[IDLE_HOST_STALL];
    double share = kept_ns / (kept_ns - (double)more_ns);
    for (size_t i = first; i < found->list.count; i++) {
        struct idle_evidence *idle = &found->list.items[i].evidence.host_stall.idle;
        found->list.items[i].ceiling_ns *= share;
        idle->ns = llround((double)idle->ns * share);
        idle->gaps *= share;
    }
}

void rule_host_stall(const struct rule_input *input, struct findings *found) {
    const struct idle_loss *loss = idle_loss_of(&input->idle_losses, IDLE_HOST_STALL);
    if (!loss)
        return;
    size_t first = found->list.count;
    struct stall_ranges ranges = stall_ranges_find(loss);
    ARRAY_EACH (range, ranges.list) {
        struct idle_evidence idle = idle_loss_evidence(loss, &range->sum);
        ARRAY_PUSH(found->list,
                   (struct finding){
                       .ceiling_ns = (double)MIN(range->sum.ceiling_ns, loss->most_gain_ns),
                       .place.text = range->name,
                       .example = range->sum.longest,
                       .evidence.host_stall = range->is_sampled
                                                  ? evidence_of_samples(range->detail, idle)
                                                  : evidence_in(range->name, idle),
                   });
    }
    struct idle_loss rest = *loss;
    rest.by_site = ranges.rest_by_site;
    idle_place_list places = idle_places_of_each(&rest);
    ARRAY_EACH (place, places) {
        place->finding.place.is_before = true;
        place->finding.evidence.host_stall.idle = place->idle;
        ARRAY_PUSH(found->list, place->finding);
    }
    ARRAY_FREE(places);
    stall_ranges_clear(&ranges);
    if (input->steady->steps->stall_correction_ns)
        follow_pace(loss, found, first);
}
