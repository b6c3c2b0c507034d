#include "preload/origin/python/python_stacks.h"

#include "preload/queue/messages.h"
#include "preload/queue/notes.h"
#include "support/hash.h"

#include <stdlib.h>

enum { MAX_TRIES = 8, CONFIRMING_WALKS = 3, MAX_FINGERPRINTS = 1 << 15, ROW_BYTES = 20 };

/* Too large for the stack of a program's thread. */
struct python_walk {
    struct frame_chain chain, later;
    const struct python_location *locations[LOCATIONS_MAX_AT_ONCE];
    int first; /* The innermost frame that counts. */
    uint64_t hashes[LOCATIONS_MAX_AT_ONCE];
};

struct stored_frame {
    int32_t depth;
    uint32_t function, file; /* Where in the message the texts are. */
    int64_t line;
};

struct python_stack_message {
    uint32_t id;
    int count;
    struct stored_frame frames[]; /* The texts follow. */
};

static void store(const void *body, struct session *session) {
    const struct python_stack_message *stack = body;
    const char *texts = body;
    for (const struct stored_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        int64_t file_id = store_name(session, texts + frame->file);
        int64_t function_id = store_name(session, texts + frame->function);
        STORE_ROW(session, python_frame_row, .stack_id = stack->id, .depth = frame->depth,
                  .file_id = file_id, .function_id = function_id, .line = frame->line);
    }
}

/* The first frame that has the same file as this one. */
static int first_of_file(const struct python_walk *walk, int index) {
    int other = walk->first;
    while (other < index && (!walk->locations[other] || strcmp(walk->locations[other]->file,
                                                               walk->locations[index]->file) != 0))
        other++;
    return other;
}

static uint32_t put_text(void *message, char **end, const char *text) {
    char *start = *end;
    *end = stpcpy(start, text) + 1;
    return (uint32_t)(start - (char *)message);
}

static bool post(uint32_t id, const void *data) {
    const struct python_walk *walk = data;
    /* These are large and come in bursts. They get another chance, which an allocation does not. */
    if (messages_are_crowded()) {
        notes_post(
            "python",
            "New Python stacks came faster than they could be written, so some calls lack theirs.");
        return false;
    }
    size_t count = 0, text_bytes = 0;
    uint32_t files[LOCATIONS_MAX_AT_ONCE];
    for (int i = walk->first; i < walk->chain.count; i++) {
        if (!walk->locations[i])
            continue;
        count++;
        files[i] = first_of_file(walk, i);
        text_bytes += strlen(walk->locations[i]->function) + 1;
        text_bytes += files[i] == (uint32_t)i ? strlen(walk->locations[i]->file) + 1 : 0;
    }
    struct python_stack_message *stack =
        messages_new(store, sizeof *stack + count * sizeof *stack->frames + text_bytes);
    if (!stack)
        return false;
    char *end = (char *)(stack->frames + count);
    for (int i = walk->first; i < walk->chain.count; i++) {
        const struct python_location *location = walk->locations[i];
        if (!location)
            continue;
        files[i] =
            files[i] == (uint32_t)i ? put_text(stack, &end, location->file) : files[files[i]];
        bool is_past_gap =
            walk->first < LOCATIONS_MAX_AT_ONCE / 2 && i >= LOCATIONS_MAX_AT_ONCE / 2;
        stack->frames[stack->count] = (struct stored_frame){
            stack->count + (is_past_gap ? walk->chain.omitted : 0),
            put_text(stack, &end, location->function), files[i], location->line};
        stack->count++;
    }
    stack->id = id;
    messages_post(stack);
    return true;
}

static uint32_t intern(struct python_stack_cache *cache) {
    struct python_walk *walk = cache->walk;
    size_t count = 0;
    for (int i = walk->first; i < walk->chain.count; i++)
        if (walk->locations[i])
            walk->hashes[count++] = walk->locations[i]->hash;
    if (!count)
        return 0;
    if (walk->chain.omitted)
        notes_post("python", "Python stacks of over %d frames lack those in the middle.",
                   LOCATIONS_MAX_AT_ONCE);
    uint64_t hash = hash_bytes(walk->chain.omitted, walk->hashes, count * sizeof *walk->hashes);
    return stack_ids_get(&cache->ids,
                         &(struct stack_entry){STACK_PYTHON, hash, count * ROW_BYTES, post, walk});
}

static bool locate(struct python_stack_cache *cache, const struct python_interpreter *python,
                   enum python_access access) {
    struct python_walk *walk = cache->walk;
    walk->first = 0;
    return walk->chain.count &&
           locations_find(&cache->locations, python, access, walk->chain.frames, walk->chain.count,
                          walk->locations);
}

/* A frame that has returned can seem to be called by whatever has taken its caller's place. Two
 * walks sometimes agree on that. A generator that yields loses its callers, so it is no root that
 * can be believed. */
static bool read_once(struct python_stack_cache *cache, const struct python_interpreter *python,
                      struct python_thread thread) {
    struct python_walk *walk = cache->walk;
    if (!frames_walk_safely(python, thread, &walk->chain) || !locate(cache, python, ACCESS_SAFE))
        return false;
    for (int i = 0; i < CONFIRMING_WALKS; i++) {
        if (!frames_walk_safely(python, thread, &walk->later))
            return false;
        int changed = frames_count_changed(&walk->chain, &walk->later);
        walk->first = MAX(walk->first, changed);
    }
    const struct python_location *root = walk->locations[walk->chain.count - 1];
    return root && !root->is_resumable && walk->first < walk->chain.count;
}

static bool has_walk(struct python_stack_cache *cache) {
    return cache->walk || (cache->walk = malloc(sizeof *cache->walk));
}

uint32_t python_stacks_read(struct python_stack_cache *cache, struct python_thread thread) {
    const struct python_interpreter *python = python_interpreter_get();
    if (!python || !thread.state || !has_walk(cache) || safe_read_obstacle())
        return 0;
    for (int tries = 0; tries < MAX_TRIES; tries++)
        if (read_once(cache, python, thread))
            return intern(cache);
    return 0;
}

struct python_thread python_stacks_own_thread(void) {
    const struct python_interpreter *python = python_interpreter_get();
    return (struct python_thread){python ? (uintptr_t)python->own_thread_state() : 0,
                                  pthread_self()};
}

static __attribute__((noinline)) uint32_t capture_new(struct python_stack_cache *cache,
                                                      const struct python_interpreter *python,
                                                      struct python_thread thread,
                                                      uint64_t fingerprint) {
    if (!has_walk(cache) || !frames_walk_own(python, thread, &cache->walk->chain) ||
        !locate(cache, python, ACCESS_DIRECT))
        return 0;
    uint32_t id = intern(cache);
    uint32_t *known = id || !cache->ids.may_fit_later
                          ? map_put(cache_validate(&cache->by_fingerprint, 0, MAX_FINGERPRINTS),
                                    &fingerprint, sizeof fingerprint, sizeof id, NULL)
                          : NULL;
    if (known)
        *known = id;
    return id;
}

uint32_t python_stacks_capture(struct python_stack_cache *cache) {
    const struct python_interpreter *python = python_interpreter_get();
    if (!python)
        return 0;
    struct python_thread thread = python_stacks_own_thread();
    uint64_t fingerprint = 0;
    if (thread.state && !frames_fingerprint_own(python, thread, &fingerprint))
        return python->is_finalizing() ? python_stacks_read(cache, thread) : 0;
    if (!fingerprint)
        return 0;
    const uint32_t *known = map_get(&cache->by_fingerprint.map, &fingerprint, sizeof fingerprint);
    return known ? *known : capture_new(cache, python, thread, fingerprint);
}
