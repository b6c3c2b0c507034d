#include "analyzer/rules/stall_code.h"

#include "analyzer/rules/code_place.h"
#include "analyzer/text/words.h"

#include <string.h>

#define NEARLY_ALL 0.8
#define MOST 0.6

/* A smaller callee is one of the many things that its caller does. */
#define LEAST_CALLEE_SHARE (1.0 / 3)

enum { MOST_NAMED_FUNCTIONS = 3 };

/* The stalled time with one stack. */
struct sampled {
    const struct python_stack *stack;
    const char *operator_name;
    double ns;
    struct intervals open;
    struct python_work_seen seen;
    const struct python_frame *caller, *callee; /* One of them may be NULL. */
};

struct group {
    double ns;
    ARRAY(struct sampled *) members;
};

struct search {
    const struct idle_loss *loss;
    struct python_stacks *reader;
    struct map samples;   /* stack id -> struct sampled */
    struct map launching; /* The file and function of each frame that leads to a launch. */
    struct map groups;    /* struct group_key -> struct group */
};

struct group_key {
    const char *caller_file, *caller_function, *callee_file, *callee_function;
    int64_t work, line;
};

static struct sampled *sampled_of(struct search *search, int64_t stack_id) {
    struct sampled *sampled =
        memory_check(map_put(&search->samples, &stack_id, sizeof stack_id, sizeof *sampled, NULL));
    if (!sampled->stack) {
        const struct caller *caller = trace_caller(search->loss->steady->trace, stack_id);
        sampled->stack = python_stacks_of_call(search->reader, stack_id);
        sampled->operator_name = caller ? caller->operator_name : NULL;
    }
    return sampled;
}

static void note_launching_functions(struct search *search) {
    struct map seen = {0};
    ARRAY_EACH (site, search->loss->steady->trace->sites) {
        if (!(*site)->activity)
            continue;
        const struct python_stack *stack = python_stacks_of_call(search->reader, (*site)->stack_id);
        bool is_new = false;
        memory_check(map_put(&seen, &stack, sizeof(void *), 1, &is_new));
        for (size_t i = 0; is_new && i < stack->count; i++) {
            const char *key[] = {stack->frames[i].file, stack->frames[i].function};
            if (stack->frames[i].owner >= PYTHON_PACKAGE)
                memory_check(map_put(&search->launching, key, sizeof key, 1, NULL));
        }
    }
    map_clear(&seen);
}

/* The innermost frame from this depth outward that is the user's, or else a package's, or NULL. */
static const struct python_frame *own_frame_from(const struct python_stack *stack, size_t depth) {
    const struct python_frame *package = NULL;
    for (size_t i = depth; i < stack->count; i++) {
        if (stack->frames[i].owner == PYTHON_USER)
            return &stack->frames[i];
        if (stack->frames[i].owner == PYTHON_PACKAGE && !package)
            package = &stack->frames[i];
    }
    return package;
}

static void divide(const struct search *search, struct sampled *sampled) {
    const struct python_stack *stack = sampled->stack;
    sampled->seen = python_work_of(stack);
    sampled->caller = sampled->seen.work ? own_frame_from(stack, sampled->seen.depth) : NULL;
    for (size_t i = 0; i < stack->count && !sampled->caller; i++) {
        const struct python_frame *frame = &stack->frames[i];
        const char *key[] = {frame->file, frame->function};
        if (frame->owner >= PYTHON_PACKAGE)
            *(map_get(&search->launching, key, sizeof key) ? &sampled->caller : &sampled->callee) =
                frame;
    }
}

static struct group *group_of(struct map *groups, const struct sampled *sampled, bool by_callee) {
    const struct python_frame *caller = sampled->caller;
    const struct python_frame *callee = by_callee ? sampled->callee : NULL;
    struct group_key key = {
        caller ? caller->file : NULL, caller ? caller->function : NULL,
        callee ? callee->file : NULL, callee ? callee->function : NULL,
        sampled->seen.work,           sampled->seen.work && caller ? caller->line : 0};
    return memory_check(map_put(groups, &key, sizeof key, sizeof(struct group), NULL));
}

static void gather(struct search *search) {
    struct map callers = {0}, callees = {0};
    note_launching_functions(search);
    MAP_EACH (struct sampled, sampled, &search->samples) {
        divide(search, sampled);
        if (sampled->ns < 1 || !(sampled->caller || sampled->callee)) {
            ARRAY_FREE(sampled->open.list);
            map_remove(&search->samples, sampled);
            continue;
        }
        group_of(&callers, sampled, false)->ns += sampled->ns;
        group_of(&callees, sampled, true)->ns += sampled->ns;
    }
    MAP_EACH (struct sampled, sampled, &search->samples) {
        if (sampled->caller && group_of(&callees, sampled, true)->ns <
                                   LEAST_CALLEE_SHARE * group_of(&callers, sampled, false)->ns)
            sampled->callee = NULL;
        struct group *group = group_of(&search->groups, sampled, true);
        group->ns += sampled->ns;
        ARRAY_PUSH(group->members, sampled);
    }
    map_clear(&callers);
    map_clear(&callees);
}

/* The members' stacks, as far out as their callers, with those or without. */
static timed_stack_list stacks_of(const struct group *group, bool has_caller) {
    timed_stack_list stacks = {0};
    ARRAY_EACH (member, group->members) {
        const struct python_stack *stack = (*member)->stack;
        size_t count = (*member)->caller ? (size_t)((*member)->caller - stack->frames) + has_caller
                                         : stack->count;
        ARRAY_PUSH(stacks, (struct timed_stack){stack, count, (int64_t)(*member)->ns});
    }
    return stacks;
}

/* "data.py:40 (decode in load in get_batch)": the line, and the user's functions that lead to it.
 */
static const char *chain_text(const struct code_line *line, struct text_pool *texts) {
    const struct python_frame *frame = line->frame, *end = line->stack->frames + line->stack->count;
    char *names = memory_copy_text(frame->function);
    size_t named = 1;
    for (const struct python_frame *outer = frame + 1;
         frame->owner == PYTHON_USER && outer < end && named < MOST_NAMED_FUNCTIONS; outer++) {
        if (outer->owner == PYTHON_USER && outer->function[0] != '<' &&
            !code_is_same_function(outer, outer - 1)) {
            words_append(&names, " in %s", outer->function);
            named++;
        }
    }
    char *text = caller_describe(frame->file, frame->line, NULL, NULL);
    words_append(&text, text ? " (%s)" : "%s", names);
    const char *kept = text_pool_add(texts, text);
    free(text);
    free(names);
    return kept;
}

static void note_operator(const struct group *group, struct stall_code *code) {
    struct map sums = {0};
    ARRAY_EACH (member, group->members) {
        const char *name = (*member)->operator_name;
        double *ns = memory_check(map_put(&sums, &name, sizeof name, sizeof *ns, NULL));
        *ns += (*member)->ns;
        if (name && *ns >= MOST * group->ns) {
            code->detail.operator_name = name;
            code->detail.most_share = *ns / group->ns;
        }
    }
    map_clear(&sums);
}

static struct stall_code describe(const struct search *search, const struct group *group) {
    struct text_pool *texts = search->loss->texts;
    const struct sampled *first = group->members.items[0];
    timed_stack_list inner = stacks_of(group, false), whole = stacks_of(group, true);
    struct code_place caller =
        first->caller ? code_place_of(&whole, first->caller) : (struct code_place){0};
    struct code_place named = {0};
    if (first->callee && first->callee->owner == PYTHON_USER)
        named = code_place_find(&inner, PYTHON_USER, NEARLY_ALL * group->ns);
    if (!named.ns && first->callee && !(first->caller && first->caller->owner == PYTHON_USER))
        named = code_place_of(&inner, first->callee);
    struct stall_code code = {.detail.work = first->seen.work, .sampled_ns = group->ns};
    if (named.ns) {
        code.name = chain_text(&named.lines[0], texts);
        code.detail.called_from = caller.ns ? code_place_text(&caller, texts) : NULL;
    } else if (first->seen.work || first->callee) {
        const char *callee = first->seen.work ? first->seen.label : first->callee->function;
        code.name = code_frame_text(caller.lines[0].frame, callee, texts);
    } else {
        code.name = code_place_text(&caller, texts);
    }
    struct code_place most = code_place_find(&inner, PYTHON_PACKAGE, MOST * group->ns);
    if (most.ns &&
        !(named.ns && code_is_same_function(most.lines[0].frame, named.lines[0].frame))) {
        code.detail.most_in = code_place_text(&most, texts);
        code.detail.most_share = (double)most.ns / group->ns;
    } else {
        note_operator(group, &code);
    }
    bool names_several_lines = !named.ns && !first->seen.work && !first->callee &&
                               code.name != code_frame_text(caller.lines[0].frame, NULL, texts);
    if (names_several_lines && !code.detail.most_in && !code.detail.operator_name) {
        code.detail.most_in = code_frame_text(caller.lines[0].frame, NULL, texts);
        code.detail.most_share = (double)caller.lines[0].ns / group->ns;
    }
    ARRAY_FREE(inner);
    ARRAY_FREE(whole);
    return code;
}

static void search_clear(struct search *search) {
    MAP_EACH (struct sampled, sampled, &search->samples)
        ARRAY_FREE(sampled->open.list);
    MAP_EACH (struct group, group, &search->groups)
        ARRAY_FREE(group->members);
    map_clear(&search->samples);
    map_clear(&search->launching);
    map_clear(&search->groups);
}

static void take_samples(struct search *search, const struct host_samples *samples) {
    const struct steady_state *steady = search->loss->steady;
    host_sample_list parts = {0};
    struct idle_walk walk = idle_walk_begin(steady->trace, &steady->steps->steady_parts);
    while (idle_walk_next(&walk)) {
        if (!walk.has_gap || !walk.gap.cause_ns[IDLE_HOST_STALL] ||
            walk.gap.device != search->loss->device->device)
            continue;
        host_samples_in_gap(samples, steady->trace, &walk.gap, &parts);
        ARRAY_EACH (part, parts) {
            struct sampled *sampled = sampled_of(search, part->stack_id);
            sampled->ns += (double)(part->end_ns - part->start_ns);
            intervals_add(&sampled->open, part->start_ns, part->end_ns);
        }
    }
    ARRAY_FREE(parts);
}

stall_code_list stall_code_find(const struct idle_loss *loss) {
    stall_code_list found = {0};
    const struct host_samples *samples = analysis_host_samples(loss->steady->analysis);
    if (!map_count(&samples->threads))
        return found;
    struct search search = {loss, .reader = analysis_python_stacks(loss->steady->analysis)};
    take_samples(&search, samples);
    gather(&search);
    MAP_EACH (const struct group, group, &search.groups) {
        if (group->ns < loss->steady->least_ns)
            continue;
        struct stall_code code = describe(&search, group);
        ARRAY_EACH (member, group->members)
            ARRAY_EACH (part, (*member)->open.list)
                intervals_add(&code.open, part->start_ns, part->end_ns);
        intervals_merge(&code.open);
        ARRAY_PUSH(found, code);
    }
    search_clear(&search);
    return found;
}

struct stall_code stall_code_between_windows(const struct idle_loss *loss) {
    const struct steady_state *steady = loss->steady;
    struct interval run = steady->steps->run;
    double scale = steady->span_ns / (double)(run.end_ns - run.start_ns);
    struct search search = {loss, .reader = analysis_python_stacks(steady->analysis)};
    MAP_EACH (const host_sample_list, list, &analysis_host_samples(steady->analysis)->threads) {
        size_t hint = 0;
        if (!device_is_fed_by(loss->device->device, *(const int64_t *)map_key(list)))
            continue;
        ARRAY_EACH (sample, *list) {
            struct interval part = {MAX(sample->start_ns, run.start_ns),
                                    MIN(sample->end_ns, run.end_ns)};
            if (part.start_ns < part.end_ns)
                sampled_of(&search, sample->stack_id)->ns +=
                    scale * (double)(part.end_ns - part.start_ns) -
                    (double)intervals_overlap_ns(&steady->steps->steady_parts, &hint, part);
        }
    }
    if (map_count(&search.samples))
        gather(&search);
    const struct group *best = NULL;
    MAP_EACH (const struct group, group, &search.groups)
        if (group->ns >= (best ? best->ns : MOST * (double)steady->steps->stall_correction_ns))
            best = group;
    struct stall_code code = best ? describe(&search, best) : (struct stall_code){0};
    search_clear(&search);
    return code;
}
