#include "analyzer/rules/fusion.h"

#include "analyzer/trace/sort.h"

/* As in the verdict: from this share of its time, a device is bound by what makes it wait. */
#define LAUNCH_BOUND_SHARE 0.15

struct stream_items {
    size_t count, next;
    size_t step;
    bool is_cut;
};

static struct stream_items *stream_of(struct map *streams, const struct operation *op) {
    const int64_t key[] = {(int64_t)op->site->activity->device->index, op->site->stream};
    return memory_check(map_put(streams, key, sizeof key, sizeof(struct stream_items), NULL));
}

/* Libraries clear their workspaces between any two kernels. */
static bool is_item(const struct operation *op) {
    return op->site->activity->kind != OPERATION_MEMSET;
}

static int64_t take_own_ns(int64_t *reach_ns, const struct operation *op) {
    if (!activity_computes(op->site->activity))
        return 0;
    int64_t ns = MIN(op->end_ns - MAX(op->start_ns, *reach_ns), operation_running_ns(op));
    *reach_ns = MAX(*reach_ns, op->end_ns);
    return op->flags & OPERATION_FIRST_LAUNCH ? 0 : MAX(ns, 0);
}

static void sort_into_streams(struct fusions *fusions, const struct categories *categories) {
    const struct steady_state *steady = fusions->steady;
    struct map streams = {0};
    ARRAY_EACH (op, steady->operations)
        stream_of(&streams, op)->count += is_item(op);
    MAP_EACH (struct stream_items, stream, &streams) {
        stream->next = fusions->items.count;
        stream->is_cut = true;
        fusions->items.count += stream->count;
    }
    fusions->items.items = memory_zeroed(fusions->items.count, sizeof *fusions->items.items);
    int64_t *reach_ns = memory_zeroed(steady->trace->devices.count, sizeof *reach_ns);
    for (size_t i = 0; i < steady->trace->devices.count; i++)
        reach_ns[i] = INT64_MIN;
    ARRAY_EACH (op, steady->operations) {
        struct stream_items *stream = stream_of(&streams, op);
        stream->is_cut |= (op->flags & (OPERATION_AFTER_UNTIMED | OPERATION_AFTER_EXCLUDED)) != 0;
        if (!is_item(op))
            continue;
        size_t step = COUNT_BELOW(steady->steps->list, op->start_ns + 1);
        fusions->items.items[stream->next++] =
            (struct stream_item){op, category_of_site(categories, op->site),
                                 take_own_ns(&reach_ns[op->site->activity->device->index], op),
                                 stream->is_cut || step != stream->step};
        stream->step = step;
        stream->is_cut = false;
    }
    free(reach_ns);
    map_clear(&streams);
}

static const struct device *device_of(const struct fusion *fusion) {
    return fusion->lead->op->site->activity->device;
}

/* Keeps the runs of the device that gains most, and returns what they save. */
static int64_t keep_best_device(const struct trace *trace, fusion_list *list) {
    int64_t *saved_ns = memory_zeroed(trace->devices.count + 1, sizeof *saved_ns);
    size_t best = 0, kept = 0;
    ARRAY_EACH (fusion, *list) {
        size_t index = device_of(fusion)->index;
        saved_ns[index] += fusion->saved_ns;
        best = saved_ns[index] > saved_ns[best] ? index : best;
    }
    ARRAY_EACH (fusion, *list)
        if (device_of(fusion)->index == best)
            list->items[kept++] = *fusion;
    list->count = kept;
    int64_t ns = saved_ns[best];
    free(saved_ns);
    return ns;
}

/* Shorter kernels would then only make the device wait longer for the next launch. */
static bool waits_for_launches(const struct steady_state *steady, const struct device *device,
                               int64_t saved_ns) {
    ARRAY_EACH (usage, steady->usage->devices) {
        int64_t ns = usage->idle_cause_ns[IDLE_LAUNCH_BOUND];
        if (usage->device == device)
            return ns > saved_ns &&
                   (double)ns >= LAUNCH_BOUND_SHARE * (double)(usage->busy_ns + ns);
    }
    return false;
}

/* A trace may begin with kernels that were launched before it. */
static void find_sites(fusion_list *list) {
    struct map known = {0};
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH (run, *list) {
            const struct operation *lead = run->lead->op;
            const size_t key[] = {run->first->op->site->activity->by_shape->index,
                                  run->last->op->site->activity->by_shape->index,
                                  (size_t)run->kernels};
            const struct site **like =
                memory_check(map_put(&known, key, sizeof key, sizeof(const struct site *), NULL));
            *like = lead->call_ns == UNKNOWN ? *like : lead->site;
            run->site = *like ? *like : lead->site;
        }
    }
    map_clear(&known);
}

/* Attention is changed in its forward code. A backward run takes the site of the forward one that
 * has its line, or else of the largest. */
static void lead_back_to_forward(fusion_list *list) {
    struct map lines = {0};
    const struct fusion *largest = NULL;
    for (int is_backward = 0; is_backward < 2; is_backward++) {
        ARRAY_EACH (run, *list) {
            if (run->is_backward != is_backward)
                continue;
            const struct caller *caller = run->site->caller;
            const uintptr_t key[] = {caller ? (uintptr_t)caller->file : 0,
                                     caller ? (uintptr_t)caller->line : 0,
                                     caller ? (uintptr_t)caller->package_line : 0};
            const struct site **forward =
                memory_check(map_put(&lines, key, sizeof key, sizeof(const struct site *), NULL));
            if (!is_backward) {
                *forward = run->site;
                largest = !largest || run->saved_ns > largest->saved_ns ? run : largest;
            } else if (largest) {
                run->site = *forward ? *forward : largest->site;
            }
        }
    }
    map_clear(&lines);
}

static void claim(struct fusions *fusions, const fusion_list *list) {
    const struct steady_state *steady = fusions->steady;
    if (list->count && !fusions->is_claimed)
        fusions->is_claimed = memory_zeroed(steady->operations.count, sizeof(bool));
    ARRAY_EACH (fusion, *list)
        for (const struct stream_item *item = fusion->first; item <= fusion->last; item++)
            fusions->is_claimed[item->op - steady->operations.items] = true;
}

struct fusions fusions_find(const struct steady_state *steady,
                            const struct categories *categories) {
    struct fusions fusions = {.steady = steady};
    if (!(categories->traits & (KERNEL_SOFTMAX | KERNEL_ONE_OPERATION)))
        return fusions;
    sort_into_streams(&fusions, categories);
    const struct stream_item *begin = fusions.items.items, *end = begin + fusions.items.count;

    fusions.attention = fusions_of_attention(begin, end);
    if ((double)keep_best_device(steady->trace, &fusions.attention) < steady->least_ns)
        fusions.attention.count = 0;
    claim(&fusions, &fusions.attention);

    fusions.chains = fusions_of_chains(&fusions, begin, end);
    int64_t saved_ns = keep_best_device(steady->trace, &fusions.chains);
    if (!saved_ns || (double)saved_ns < steady->least_ns ||
        waits_for_launches(steady, device_of(fusions.chains.items), saved_ns))
        fusions.chains.count = 0;
    claim(&fusions, &fusions.chains);
    find_sites(&fusions.attention);
    lead_back_to_forward(&fusions.attention);
    find_sites(&fusions.chains);
    return fusions;
}

void fusions_clear(struct fusions *fusions) {
    ARRAY_FREE(fusions->attention);
    ARRAY_FREE(fusions->chains);
    ARRAY_FREE(fusions->items);
    free(fusions->is_claimed);
}

/* The runs of one kind in one function, or all those of a kind that are too small to stand alone.
 */
struct fusion_group {
    fusion_list runs;
    int64_t saved_ns;
};

static void add_to_group(struct fusion_group *group, const struct fusion *fusion) {
    ARRAY_PUSH(group->runs, *fusion);
    group->saved_ns += fusion->saved_ns;
}

/* In an installed model, such as one of Transformers, it is the package's function that differs. */
static struct fusion_group *group_of(struct map *functions, enum fusion_kind kind,
                                     const struct caller *caller) {
    const uintptr_t key[] = {kind, (uintptr_t)caller->file, (uintptr_t)caller->function,
                             (uintptr_t)caller->package_file, (uintptr_t)caller->package_function};
    return memory_check(map_put(functions, key, sizeof key, sizeof(struct fusion_group), NULL));
}

/* Its source line, or else its operator, or else its kernel. */
static struct finding_place place_of(const struct site *site) {
    const char *text = site->caller && site->caller->has_function ? site->caller->location
                                                                  : category_operator_of(site);
    return text ? (struct finding_place){.kind = PLACE_TEXT, .text = text}
                : (struct finding_place){.kind = PLACE_OPERATION, .text = site->activity->name};
}

struct place_sum {
    int64_t saved_ns;
    const struct fusion *largest;
};

static bool is_better_example(const struct fusion *run, const struct fusion *best) {
    bool has_own_site = run->site == run->lead->op->site;
    if (!best || has_own_site != (best->site == best->lead->op->site))
        return !best || has_own_site;
    return run->saved_ns > best->saved_ns;
}

static void describe_run(const struct fusion *run, struct fusion_evidence *e) {
    for (const struct stream_item *item = run->first; item <= run->last; item++) {
        if (e->example_kernels < COUNT_OF(e->example))
            e->example[e->example_kernels] = item->op->site;
        e->example_kernels++;
    }
    e->example_stream = run->first->op->site->stream;
}

static struct finding finding_of(const struct fusion_group *group) {
    struct fusion_evidence e = {.kind = group->runs.items[0].kind};
    struct map places = {0};
    struct place_sum best = {.largest = group->runs.items};
    ARRAY_EACH (run, group->runs) {
        e.runs += !run->is_backward;
        e.backward_runs += run->is_backward;
        e.kernels += run->kernels;
        e.total_ns += run->total_ns;
        const char *text = place_of(run->site).text;
        struct place_sum *place =
            memory_check(map_put(&places, &text, sizeof text, sizeof *place, NULL));
        place->saved_ns += run->saved_ns;
        if (is_better_example(run, place->largest))
            place->largest = run;
        best = place->saved_ns >= best.saved_ns ? *place : best;
    }
    const struct fusion *run = best.largest;
    e.places = map_count(&places);
    e.place_share = ratio_of((double)best.saved_ns, (double)group->saved_ns);
    map_clear(&places);
    describe_run(run, &e);
    /* Both rules have evidence of this type. */
    return (struct finding){
        .ceiling_ns = (double)group->saved_ns,
        .place = place_of(run->site),
        .example = {device_of(run)->number, run->first->op->start_ns, run->last->op->end_ns},
        .evidence.unfused_attention = e};
}

static bool stands_alone(const struct fusions *fusions, const struct fusion_group *group) {
    return group->saved_ns > 0 && (double)group->saved_ns >= fusions->steady->least_ns;
}

void fusions_report(const struct fusions *fusions, const fusion_list *list,
                    struct findings *found) {
    struct map functions = {0};
    struct fusion_group rest[FUSION_KINDS] = {0};
    ARRAY_EACH (fusion, *list) {
        const struct caller *caller = fusion->site->caller;
        add_to_group(caller && caller->file ? group_of(&functions, fusion->kind, caller)
                                            : &rest[fusion->kind],
                     fusion);
    }
    MAP_EACH (struct fusion_group, group, &functions) {
        if (stands_alone(fusions, group))
            ARRAY_PUSH(found->list, finding_of(group));
        else
            ARRAY_EACH (run, group->runs)
                add_to_group(&rest[run->kind], run);
        ARRAY_FREE(group->runs);
    }
    map_clear(&functions);
    for (enum fusion_kind kind = 0; kind < FUSION_KINDS; kind++) {
        if (stands_alone(fusions, &rest[kind]))
            ARRAY_PUSH(found->list, finding_of(&rest[kind]));
        ARRAY_FREE(rest[kind].runs);
    }
}
