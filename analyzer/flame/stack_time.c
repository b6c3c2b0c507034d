#include "analyzer/flame/stack_time.h"

#include "analyzer/analysis/places/site_times.h"
#include "analyzer/flame/range_samples.h"
#include "analyzer/flame/stack_paths.h"

struct time_adder {
    struct call_tree *tree;
    struct stack_paths *paths;
};

static size_t add_name(struct time_adder *adder, size_t parent, enum frame_kind kind,
                       const char *name) {
    return call_tree_child(adder->tree, parent, (struct tree_frame){.kind = kind, .name = name});
}

static enum frame_kind kind_of(const struct activity *activity) {
    static const enum frame_kind KINDS[] = {[OPERATION_KERNEL] = FRAME_KERNEL,
                                            [OPERATION_COPY] = FRAME_COPY,
                                            [OPERATION_MEMSET] = FRAME_MEMSET,
                                            [OPERATION_GRAPH] = FRAME_GRAPH};
    return activity->is_communication ? FRAME_COMMUNICATION : KINDS[activity->kind];
}

static size_t gpu_node(struct time_adder *adder, const struct site *site) {
    size_t node = stack_paths_add(adder->paths, ROOT_GPU, site->stack_id, site->range);
    if (node == ROOT_GPU && site->index == NO_SITE)
        node = add_name(adder, node, FRAME_UNPLACED, "[summarised]");
    return add_name(adder, node, kind_of(site->activity), site->activity->name);
}

/* It ends in the call that held the host up, where there is one. */
static size_t idle_node(struct time_adder *adder, const struct site *site, enum idle_cause cause,
                        bool is_steady) {
    size_t node = is_steady ? ROOT_IDLE
                            : add_name(adder, ROOT_IDLE, FRAME_UNSTEADY, "[outside steady state]");
    node = add_name(adder, node, FRAME_CAUSE, idle_cause_name(cause));
    node = stack_paths_add(adder->paths, node, site->stack_id, site->range);
    bool is_held_up = !site->activity || (site->activity->kind == OPERATION_COPY &&
                                          (cause == IDLE_SYNC || cause == IDLE_COPY_CALL));
    return site->api && is_held_up ? add_name(adder, node, FRAME_LIBRARY, site->api) : node;
}

static void add_site(const struct site *site, enum idle_cause cause,
                     const struct place_amounts *amounts, void *data) {
    struct time_adder *adder = data;
    if (amounts->gpu_ns > 0)
        call_tree_add(adder->tree, gpu_node(adder, site), amounts->gpu_ns);
    if (amounts->idle_ns > 0)
        call_tree_add(adder->tree, idle_node(adder, site, cause, amounts->steady_idle_ns > 0),
                      amounts->idle_ns);
}

void stack_time_add(struct call_tree *tree, struct analysis *analysis,
                    struct binary_cache *binaries) {
    const struct trace *trace = analysis_trace(analysis);
    struct time_adder adder = {tree, stack_paths_open(trace, binaries, tree)};
    struct host_samples ranges = range_samples_read(trace);
    site_times_visit_work(analysis, add_site, &adder);
    site_times_visit_idle(analysis, &ranges, add_site, &adder);
    host_samples_clear(&ranges);
    stack_paths_close(adder.paths);
}
