#include "analyzer/rules/steady_state.h"

#include "analyzer/trace/sort.h"

#include <math.h>

static void select_operations(struct steady_state *steady) {
    const operation_list *list = &steady->trace->operations;
    const struct intervals *parts = &steady->steps->steady_parts;
    if (steady->trace->has_spot_checks || parts->list.count > 1) {
        ARRAY_EACH (part, parts->list)
            for (size_t i = COUNT_BELOW(*list, part->start_ns);
                 i < list->count && list->items[i].start_ns < part->end_ns; i++)
                if (!(list->items[i].flags & OPERATION_SPOT_CHECK))
                    ARRAY_PUSH(steady->in_windows, list->items[i]);
        list = &steady->in_windows;
    }
    size_t first = COUNT_BELOW(*list, steady->steps->steady.start_ns);
    steady->operations.count = COUNT_BELOW(*list, steady->steps->steady.end_ns) - first;
    steady->operations.items = steady->operations.count ? &list->items[first] : NULL;
}

struct steady_state steady_state_of(struct analysis *analysis) {
    struct steady_state steady = {.analysis = analysis,
                                  .trace = analysis_trace(analysis),
                                  .steps = analysis_steps(analysis),
                                  .usage = analysis_steady_usage(analysis)};
    select_operations(&steady);
    bool is_sample = steady.trace->has_rollups && !steady.steps->steady_count;
    ARRAY_EACH (device, steady.usage->devices)
        steady.span_ns =
            fmax(steady.span_ns, (double)(is_sample ? usage_observed_ns(device) : device->span_ns));
    steady.least_ns = RULE_LEAST_SHARE * steady.span_ns;
    return steady;
}

void steady_state_clear(struct steady_state *steady) {
    ARRAY_FREE(steady->in_windows);
}
