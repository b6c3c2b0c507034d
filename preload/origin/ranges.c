#include "preload/origin/ranges.h"

#include "preload/base/cache.h"
#include "preload/base/lock.h"
#include "preload/queue/messages.h"
#include "support/hash.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64, MAX_CACHED = 1 << 12, MAX_STARTED = 1 << 12 };

struct range_stack {
    struct open_range pushed[MAX_DEPTH];
    int depth, unkept_pushes;
    char *root_name;          /* Of the started range that its paths begin with, or NULL. */
    atomic_bool root_changed; /* Another thread may end that range. */
    uint32_t owner;           /* Counts the threads that have had this stack. */
    uint32_t path_id;         /* Of the current path; 0 when it must be looked up. */
    uint32_t path_generation;
    struct answer_cache path_ids; /* hash of the names -> id */
};

struct started_range {
    struct open_range range;
    struct range_stack *stack;
    uint32_t owner;
};

struct path_message {
    uint32_t id;
    size_t name_offset;
    char text[];
};

static struct map started; /* id -> struct started_range, oldest first; under the lock */
static uint64_t last_started_id;
static _Atomic uint32_t generation, last_path_id;

struct range_stack *ranges_create_stack(void) {
    return calloc(1, sizeof(struct range_stack));
}

int ranges_depth(const struct range_stack *stack, const char *domain) {
    int depth = stack->unkept_pushes;
    for (int i = 0; i < stack->depth; i++)
        depth += stack->pushed[i].domain == domain;
    return depth;
}

bool ranges_can_push(const struct range_stack *stack) {
    return !stack->unkept_pushes && stack->depth < MAX_DEPTH;
}

void ranges_push(struct range_stack *stack, const struct open_range *range) {
    if (range)
        stack->pushed[stack->depth++] = *range;
    else
        stack->unkept_pushes++;
    stack->path_id = 0;
}

bool ranges_pop(struct range_stack *stack, const char *domain, struct open_range *range,
                int *level) {
    if (stack->unkept_pushes) {
        stack->unkept_pushes--;
        return false;
    }
    int index = stack->depth - 1;
    while (index >= 0 && stack->pushed[index].domain != domain)
        index--;
    if (index < 0)
        return false;
    *range = stack->pushed[index];
    *level = index;
    memmove(&stack->pushed[index], &stack->pushed[index + 1],
            (--stack->depth - index) * sizeof *stack->pushed);
    stack->path_id = 0;
    return true;
}

bool ranges_pop_at_thread_end(struct range_stack *stack, struct open_range *range, int *level) {
    stack->unkept_pushes = 0;
    if (stack->depth)
        return ranges_pop(stack, stack->pushed[stack->depth - 1].domain, range, level);
    stack->owner++;
    if (stack->root_name)
        stack->root_changed = true;
    return false;
}

bool ranges_can_start(void) {
    lock_acquire();
    bool has_room = map_count(&started) < MAX_STARTED;
    lock_release();
    return has_room;
}

bool ranges_start(struct range_stack *stack, const struct open_range *range, uint64_t *id) {
    lock_acquire();
    *id = ++last_started_id;
    struct started_range *kept =
        range ? map_put(&started, id, sizeof *id, sizeof *kept, NULL) : NULL;
    if (kept) {
        *kept = (struct started_range){*range, stack, stack->owner};
        stack->root_changed = true;
    }
    lock_release();
    return kept != NULL;
}

bool ranges_end(uint64_t id, struct open_range *range) {
    lock_acquire();
    struct started_range *kept = map_get(&started, &id, sizeof id);
    bool is_found = kept != NULL;
    if (is_found) {
        *range = kept->range;
        kept->stack->root_changed = true;
        map_remove(&started, kept);
    }
    lock_release();
    return is_found;
}

static void store_path(const void *body, struct session *session) {
    const struct path_message *path = body;
    STORE_ROW(session, range_path_row, .id = path->id, .name = path->text + path->name_offset,
              .path = path->text);
}

static uint32_t intern_path(struct range_stack *stack, const char *const *names, int count) {
    if (!count)
        return 0;
    uint64_t hash = 0;
    size_t size = 0;
    for (int i = 0; i < count; i++) {
        size_t length = strlen(names[i]);
        hash = hash_bytes(hash + 1, names[i], length);
        size += length + 1;
    }
    uint32_t *id = map_put(cache_validate(&stack->path_ids, generation, MAX_CACHED), &hash,
                           sizeof hash, sizeof *id, NULL);
    struct path_message *path = id && !*id ? messages_new(store_path, sizeof *path + size) : NULL;
    if (path) {
        *id = path->id = ++last_path_id;
        char *end = path->text;
        for (int i = 0; i < count; i++) {
            end = i ? stpcpy(end, "/") : end;
            path->name_offset = end - path->text;
            end = stpcpy(end, names[i]);
        }
        messages_post(path);
    }
    return id ? *id : 0;
}

static void update_root(struct range_stack *stack) {
    if (!stack->root_changed)
        return;
    const char *newest = NULL;
    lock_acquire();
    stack->root_changed = false;
    MAP_EACH (struct started_range, kept, &started)
        if (kept->stack == stack && kept->owner == stack->owner)
            newest = kept->range.name;
    free(stack->root_name);
    stack->root_name = newest ? strdup(newest) : NULL;
    lock_release();
    stack->path_id = 0;
}

/* `name` is NULL for the path that ends at that level. */
uint32_t ranges_path_at_level(struct range_stack *stack, int level, const char *name) {
    const char *names[MAX_DEPTH + 2];
    int count = 0;
    update_root(stack);
    if (stack->root_name)
        names[count++] = stack->root_name;
    for (int i = 0; i < MIN(level, stack->depth); i++)
        names[count++] = stack->pushed[i].name;
    if (name)
        names[count++] = name;
    return intern_path(stack, names, count);
}

uint32_t ranges_path_of_started(struct range_stack *stack, const char *name) {
    return intern_path(stack, &name, 1);
}

uint32_t ranges_current_path(struct range_stack *stack) {
    uint32_t generation_now = generation;
    if (stack->root_changed || stack->path_generation != generation_now ||
        (!stack->path_id && (stack->depth || stack->root_name))) {
        stack->path_id = ranges_path_at_level(stack, stack->depth, NULL);
        stack->path_generation = generation_now;
    }
    return stack->path_id;
}

uint32_t ranges_expire_paths(void) {
    generation++;
    return last_path_id + 1;
}
