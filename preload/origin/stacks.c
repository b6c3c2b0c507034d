#include "preload/origin/stacks.h"

#include "preload/base/cache.h"
#include "preload/base/settings.h"
#include "preload/origin/host_modules.h"
#include "preload/origin/python/python_stacks.h"
#include "preload/origin/stack_ids.h"
#include "preload/origin/stack_memo.h"
#include "preload/origin/unwinder.h"
#include "preload/queue/messages.h"
#include "preload/queue/notes.h"
#include "support/hash.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 96, MAX_CACHED = 1 << 13, COMBINED_ROW_BYTES = 24 };

struct stack_cache {
    struct stack_memo memo;
    struct answer_cache ids; /* hash of the raw return addresses -> id */
    struct python_stack_cache python;
    struct stack_id_cache combined;
};

struct stack_message {
    uint32_t id;
    int count;
    struct return_address frames[];
};

struct located_stack {
    int count;
    struct return_address frames[MAX_FRAMES];
};

struct combined_message {
    uint32_t id;
    struct stack_parts parts;
    char texts[];
};

static _Atomic uint32_t generation;

struct stack_cache *stacks_create_cache(void) {
    return calloc(1, sizeof(struct stack_cache));
}

static void look_for_python(void) {
    if (!settings_get()->no_python)
        python_interpreter_search();
}

void stacks_start(void) {
    if (settings_get()->no_stacks)
        return;
    unwinder_load();
    look_for_python();
}

static void store(const void *body, struct session *session) {
    const struct stack_message *stack = body;
    for (int depth = 0; depth < stack->count; depth++)
        STORE_ROW(session, frame_row, .stack_id = stack->id, .depth = depth,
                  .module_id = stack->frames[depth].module_id,
                  .address = stack->frames[depth].address);
}

static bool post_native(uint32_t id, const void *data) {
    const struct located_stack *located = data;
    size_t size = located->count * sizeof *located->frames;
    struct stack_message *stack = messages_new(store, sizeof *stack + size);
    if (!stack)
        return false;
    *stack = (struct stack_message){id, located->count};
    memcpy(stack->frames, located->frames, size);
    messages_post(stack);
    return true;
}

/* PyTorch's stacks often reach the limit, but only the interpreter's own frames lie beyond it. */
static bool reaches_python(void *const *addresses, int count) {
    while (count && !python_interpreter_holds(addresses[count - 1]))
        count--;
    return count > 0;
}

/* A Python that was loaded late shows itself by a new native stack. */
static uint32_t intern_stack(void *const *addresses, int count) {
    look_for_python();
    if (count == MAX_FRAMES && !reaches_python(addresses, count))
        notes_post("stacks",
                   "Some call stacks reach the limit of %d frames, and lack any callers "
                   "beyond it.",
                   MAX_FRAMES);
    struct located_stack stack;
    stack.count = host_modules_locate(addresses, count, stack.frames);
    /* A frame takes about as much room in the file as here. */
    size_t size = stack.count * sizeof *stack.frames;
    struct stack_entry entry = {STACK_NATIVE, hash_bytes(0, stack.frames, size), size, post_native,
                                &stack};
    return size ? stack_ids_intern(&entry) : 0;
}

static __attribute__((noinline)) uint32_t unwind(struct stack_cache *cache, const void *frame,
                                                 const void *caller) {
    void *addresses[MAX_FRAMES];
    int count = unwinder_trace(addresses, MAX_FRAMES);
    if (count <= 0)
        return 0;
    uint64_t hash = hash_bytes(0, addresses, count * sizeof *addresses);
    bool added = false;
    uint32_t *id = map_put(cache_validate(&cache->ids, generation, MAX_CACHED), &hash, sizeof hash,
                           sizeof *id, &added);
    if (id && added)
        *id = intern_stack(addresses, count);
    int first = 0;
    while (first < count && addresses[first] != caller)
        first++;
    if (id && *id)
        stack_memo_add(&cache->memo, frame, addresses + first, count - first, *id);
    return id ? *id : 0;
}

struct stack_parts stacks_capture(struct stack_cache *cache) {
    const void *frame = __builtin_frame_address(0);
    uint32_t id = stack_memo_find(&cache->memo, frame, generation);
    if (!id)
        id = unwind(cache, frame, __builtin_return_address(0));
    return (struct stack_parts){.native_id = id, .python_id = stacks_capture_python(cache)};
}

uint32_t stacks_capture_python(struct stack_cache *cache) {
    return python_stacks_capture(&cache->python);
}

uint32_t stacks_read_python(struct stack_cache *cache, struct python_thread thread) {
    return python_stacks_read(&cache->python, thread);
}

static void store_combined(const void *body, struct session *session) {
    const struct combined_message *stack = body;
    const struct stack_parts *parts = &stack->parts;
    int64_t operator_id = store_name(session, parts->operator_name);
    int64_t shapes_id = store_name(session, parts->shapes);
    STORE_ROW(session, stack_row, .id = stack->id, .native_stack_id = parts->native_id,
              .python_stack_id = parts->python_id, .forward_stack_id = parts->forward_id,
              .operator_id = operator_id, .shapes_id = shapes_id,
              .is_backward = parts->is_backward);
}

static size_t text_size(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static bool post_combined(uint32_t id, const void *data) {
    const struct stack_parts *parts = data;
    size_t name_size = text_size(parts->operator_name), shapes_size = text_size(parts->shapes);
    struct combined_message *stack =
        messages_new(store_combined, sizeof *stack + name_size + shapes_size);
    if (!stack)
        return false;
    *stack = (struct combined_message){id, *parts};
    if (name_size)
        stack->parts.operator_name = memcpy(stack->texts, parts->operator_name, name_size);
    if (shapes_size)
        stack->parts.shapes = memcpy(stack->texts + name_size, parts->shapes, shapes_size);
    messages_post(stack);
    return true;
}

uint32_t stacks_combine(struct stack_cache *cache, const struct stack_parts *parts) {
    if (!parts->python_id && !parts->forward_id && !parts->operator_name && !parts->shapes &&
        !parts->is_backward)
        return parts->native_id;
    size_t name_size = text_size(parts->operator_name), shapes_size = text_size(parts->shapes);
    const uint64_t key[] = {parts->native_id,
                            parts->python_id,
                            parts->forward_id,
                            parts->is_backward,
                            name_size ? hash_bytes(0, parts->operator_name, name_size) : 0,
                            shapes_size ? hash_bytes(0, parts->shapes, shapes_size) : 0};
    struct stack_entry entry = {STACK_COMBINED, hash_bytes(0, key, sizeof key), COMBINED_ROW_BYTES,
                                post_combined, parts};
    uint32_t id = stack_ids_get(&cache->combined, &entry);
    return id ? id : parts->native_id;
}

void stacks_notice_unload(void) {
    if (!host_modules_are_all_loaded())
        unwinder_fall_back();
    generation++;
}
