#include "preload/origin/ranges.h"

#include "preload/base/hot.h"
#include "preload/origin/range_notes.h"
#include "preload/origin/range_paths.h"
#include "preload/origin/started_ranges.h"
#include "support/macros.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHALLOW = 64, /* So many are never forgotten, and make a whole path. */
    MAX_OWN_NAMES = SHALLOW + 2,
    MAX_KEPT = 1024,
    MAX_FORGOTTEN_DOMAINS = 1024,
};

/* How much of one end a path has that is not whole. Long names make it fewer. */
struct path_end {
    int min_names, max_names;
    size_t max_bytes;
};

static const struct path_end OUTER_END = {1, 8, 96}, INNER_END = {4, 24, 384};

struct pushed_range {
    struct open_range range;
    int depth; /* In its domain. */
};

/* The forgotten pushes of one domain. */
struct forgotten_pushes {
    int64_t count;
    int64_t trigger_count; /* What `count` became with the outermost trigger, or 0. */
    int outer_depth;       /* How many of the domain's ranges lie outside them. */
};

struct range_stack {
    struct pushed_range *pushed;
    int count, capacity;
    struct map forgotten; /* domain -> struct forgotten_pushes */
    int gap;              /* If any is forgotten: how many of `pushed` lie outside those. */
    struct range_starter starter;
    char *root_name; /* Of the started range that its paths begin with, or NULL. */
    uint32_t path;   /* The current one; 0 when it must be looked up. */
    struct path_cache paths;
    struct backward_caller as_caller;
    struct backward_thread *as_backward; /* NULL on any other thread. */
};

struct range_stack *ranges_create_stack(void) {
    return calloc(1, sizeof(struct range_stack));
}

struct backward_caller *ranges_begin_thread(struct range_stack *stack, const char *thread_name) {
    stack->as_backward = backward_begin(thread_name);
    return stack->as_backward ? NULL : &stack->as_caller;
}

struct range_starter *ranges_starter(struct range_stack *stack) {
    return &stack->starter;
}

static bool has_gap(const struct range_stack *stack) {
    return map_count(&stack->forgotten) > 0;
}

/* The index of the domain's innermost kept range, or -1. */
static int find_innermost(const struct range_stack *stack, uint64_t domain) {
    int index = stack->count - 1;
    while (index >= 0 && stack->pushed[index].range.domain != domain)
        index--;
    return index;
}

/* Those of the domain, if they lie inside the kept range at `index`. */
static struct forgotten_pushes *forgotten_inside(const struct range_stack *stack, uint64_t domain,
                                                 int index) {
    return index < stack->gap ? map_get(&stack->forgotten, &domain, sizeof domain) : NULL;
}

int ranges_depth(const struct range_stack *stack, uint64_t domain) {
    int index = find_innermost(stack, domain);
    const struct forgotten_pushes *forgotten = forgotten_inside(stack, domain, index);
    int64_t depth = forgotten   ? forgotten->outer_depth + forgotten->count
                    : index < 0 ? 0
                                : (int64_t)stack->pushed[index].depth + 1;
    return (int)MIN(depth, INT_MAX);
}

bool ranges_is_deep(const struct range_stack *stack) {
    return stack->count >= SHALLOW || has_gap(stack);
}

/* Returns whether it was a trigger whose pop will not be reported. A domain's outermost forgotten
 * trigger is popped after the others, so it stands for them all. */
static bool forget(struct range_stack *stack, const struct pushed_range *pushed) {
    const struct open_range *range = &pushed->range;
    range_notes_count(RANGE_NOTE_FORGOTTEN_PUSH);
    free(range->name);
    struct forgotten_pushes *forgotten =
        map_count(&stack->forgotten) < MAX_FORGOTTEN_DOMAINS || pushed->depth
            ? map_put(&stack->forgotten, &range->domain, sizeof range->domain, sizeof *forgotten,
                      NULL)
            : NULL;
    if (!forgotten)
        return range->is_trigger;
    if (!forgotten->count++)
        forgotten->outer_depth = pushed->depth;
    if (!range->is_trigger || forgotten->trigger_count)
        return range->is_trigger;
    forgotten->trigger_count = forgotten->count;
    return false;
}

/* Forgets the older half of the ranges inside the gap. Returns as `ranges_push`. */
static int forget_many(struct range_stack *stack) {
    if (!has_gap(stack))
        stack->gap = MIN(SHALLOW, stack->count);
    int triggers = 0, count = (stack->count - stack->gap + 1) / 2;
    struct pushed_range *oldest = &stack->pushed[stack->gap];
    for (int i = 0; i < count; i++)
        triggers += forget(stack, &oldest[i]);
    stack->count -= count;
    memmove(oldest, oldest + count, (stack->count - stack->gap) * sizeof *oldest);
    return triggers;
}

static void grow(struct range_stack *stack) {
    int capacity = MAX(2 * stack->capacity, 8);
    struct pushed_range *pushed = realloc(stack->pushed, capacity * sizeof *pushed);
    if (pushed) {
        stack->pushed = pushed;
        stack->capacity = capacity;
    }
}

int ranges_push(struct range_stack *stack, const struct open_range *range) {
    struct pushed_range pushed = {*range, ranges_depth(stack, range->domain)};
    stack->path = 0;
    if (stack->count == stack->capacity && stack->capacity < MAX_KEPT)
        grow(stack);
    int triggers = stack->count && stack->count == stack->capacity ? forget_many(stack) : 0;
    if (stack->count == stack->capacity)
        return triggers + forget(stack, &pushed);
    stack->pushed[stack->count++] = pushed;
    return triggers;
}

static void pop_forgotten(struct range_stack *stack, struct forgotten_pushes *forgotten,
                          struct open_range *range) {
    *range = (struct open_range){.is_trigger = forgotten->count == forgotten->trigger_count};
    if (range->is_trigger)
        forgotten->trigger_count = 0;
    if (!--forgotten->count)
        map_remove(&stack->forgotten, forgotten);
}

bool ranges_pop(struct range_stack *stack, uint64_t domain, struct open_range *range, int *level) {
    int index = *level = find_innermost(stack, domain);
    struct forgotten_pushes *forgotten = forgotten_inside(stack, domain, index);
    stack->path = 0;
    if (forgotten) {
        pop_forgotten(stack, forgotten, range);
        return true;
    }
    if (index < 0)
        return false;
    *range = stack->pushed[index].range;
    stack->gap -= index < stack->gap;
    memmove(&stack->pushed[index], &stack->pushed[index + 1],
            (--stack->count - index) * sizeof *stack->pushed);
    return true;
}

bool ranges_pop_at_thread_end(struct range_stack *stack, struct open_range *range, int *level) {
    struct forgotten_pushes *forgotten = map_first(&stack->forgotten);
    stack->path = 0;
    if (forgotten && stack->count <= stack->gap) {
        forgotten->count = MAX(forgotten->trigger_count, 1);
        pop_forgotten(stack, forgotten, range);
        return true;
    }
    if (stack->count)
        return ranges_pop(stack, stack->pushed[stack->count - 1].range.domain, range, level);
    started_ranges_disown(&stack->starter);
    shown_path_write(&stack->as_caller.path, NULL, 0);
    backward_note_end(&stack->as_caller);
    backward_end(stack->as_backward);
    stack->as_backward = NULL;
    return false;
}

/* The cache may drop any other path to make room. */
static uint32_t intern_path(struct range_stack *stack, const char *const *names, int count) {
    stack->path = 0;
    return count ? range_paths_intern(&stack->paths, names, count) : 0;
}

static const char *name_at(const struct range_stack *stack, int index) {
    const char *name = stack->pushed[index].range.name;
    return name ? name : RANGES_LEFT_OUT;
}

/* How many of `available` names, from `index` on in steps of `step`, that end has room for after
 * `taken`, which may be NULL. */
static int count_names(const struct range_stack *stack, const struct path_end *end, int index,
                       int step, int available, const char *taken) {
    int count = 0, others = taken != NULL;
    size_t size_bytes = taken ? strlen(taken) : 0;
    for (; count < MIN(available, end->max_names - others); count++) {
        size_bytes += strlen(name_at(stack, index + count * step));
        if (count + others >= end->min_names && size_bytes > end->max_bytes)
            break;
    }
    return count;
}

static int add_names(const struct range_stack *stack, int from, int to, const char **names) {
    for (int i = from; i < to; i++)
        names[i - from] = name_at(stack, i);
    return to - from;
}

/* The path of the first `end` pushed ranges, followed by `last` unless that is NULL. A range's own
 * row and the work inside it must get the same text, so `last` counts as one of the inner names. */
static int list_names(const struct range_stack *stack, int end, bool spans_gap, const char *last,
                      const char **names) {
    int count = 0, inner = end;
    if (spans_gap || end + (last != NULL) > SHALLOW) {
        int outer = count_names(stack, &OUTER_END, 0, 1, spans_gap ? stack->gap : end, NULL);
        inner =
            count_names(stack, &INNER_END, end - 1, -1, end - (spans_gap ? stack->gap : 0), last);
        count = add_names(stack, 0, outer, names);
        names[count++] = RANGES_LEFT_OUT;
    }
    count += add_names(stack, end - inner, end, names + count);
    if (last)
        names[count++] = last;
    return count;
}

/* `name` is NULL for the path that ends at that level. */
static int list_own_names(struct range_stack *stack, int level, const char *name,
                          const char *names[MAX_OWN_NAMES]) {
    int count = 0;
    if (stack->starter.has_changed) {
        stack->path = 0;
        free(stack->root_name);
        stack->root_name = started_ranges_newest_name(&stack->starter);
    }
    if (stack->root_name)
        names[count++] = stack->root_name;
    return count + list_names(stack, MIN(level, stack->count),
                              has_gap(stack) && level >= stack->gap, name, names + count);
}

void ranges_show(struct range_stack *stack) {
    const char *names[MAX_OWN_NAMES];
    if (stack->as_backward)
        return;
    shown_path_write(&stack->as_caller.path, names, list_own_names(stack, INT_MAX, NULL, names));
    backward_note_call(&stack->as_caller);
}

static int count_inherited(const struct range_stack *stack) {
    return stack->as_backward ? backward_caller_path(stack->as_backward)->count : 0;
}

HOT_CODE void ranges_follow_caller(struct range_stack *stack) {
    if (stack->as_backward && backward_refresh(stack->as_backward))
        stack->path = 0;
}

const struct backward_caller *ranges_caller(const struct range_stack *stack) {
    return stack->as_backward ? backward_current_caller(stack->as_backward) : NULL;
}

static uint32_t intern_level(struct range_stack *stack, int level, const char *name) {
    const char *names[SHOWN_PATH_NAMES + MAX_OWN_NAMES];
    int count = count_inherited(stack);
    if (count)
        memcpy(names, backward_caller_path(stack->as_backward)->names, count * sizeof *names);
    return intern_path(stack, names, count + list_own_names(stack, level, name, names + count));
}

uint32_t ranges_path_at_level(struct range_stack *stack, int level, const char *name) {
    ranges_follow_caller(stack);
    return intern_level(stack, level, name);
}

uint32_t ranges_path_of_started(struct range_stack *stack, const char *name) {
    return intern_path(stack, &name, 1);
}

static bool is_in_range(const struct range_stack *stack) {
    return stack->count || stack->root_name || has_gap(stack) || count_inherited(stack);
}

uint32_t ranges_current_path(struct range_stack *stack) {
    ranges_follow_caller(stack);
    if (stack->starter.has_changed || (!stack->path && is_in_range(stack))) {
        stack->path = intern_level(stack, INT_MAX, NULL);
        if (!stack->path && is_in_range(stack))
            range_notes_count(RANGE_NOTE_NO_PATH);
    }
    return stack->path;
}
