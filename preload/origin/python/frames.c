#include "preload/origin/python/frames.h"

#include "preload/base/loader.h"

enum {
    HALF = LOCATIONS_MAX_AT_ONCE / 2,
    MAX_SAFE_DEPTH = 4096, /* A chain that is read as it changes may be a loop. */
    TAG_BITS = 3,          /* From 3.14, in the pointer to the code. */
};

static void reverse(struct python_frame *first, struct python_frame *end) {
    while (first < --end) {
        struct python_frame held = *first;
        *first++ = *end;
        *end = held;
    }
}

/* The outer half was filled as a ring. */
static void straighten(struct frame_chain *chain) {
    struct python_frame *ring = chain->frames + HALF, *oldest = ring + chain->omitted % HALF;
    reverse(ring, oldest);
    reverse(oldest, ring + HALF);
    reverse(ring, ring + HALF);
}

/* Up to 3.10 a frame is an object, and those that are free are chained too. */
static bool is_freed(const struct python_layout *layout, const char *frame) {
    return layout->frame_owner == NO_FIELD && !object_word(frame, 0);
}

static ALWAYS_INLINE bool walk(const struct python_layout *layout, enum python_access access,
                               uintptr_t address, struct frame_chain *chain) {
    bool has_owner = layout->frame_owner != NO_FIELD;
    unsigned count = 0;
    for (int depth = 0; address; depth++) {
        char buffer[OBJECT_MAX_HEAD_BYTES];
        const char *frame = object_view(access, address, layout->frame_size, buffer);
        if (access == ACCESS_SAFE && (!frame || depth == MAX_SAFE_DEPTH))
            return false;
        uintptr_t previous = object_word(frame, layout->frame_previous);
        if (access == ACCESS_SAFE && !previous && is_freed(layout, frame))
            return false;
        if (!has_owner || frame[layout->frame_owner] < layout->first_hidden_owner) {
            chain->frames[count < HALF ? count : HALF + count % HALF] = (struct python_frame){
                .address = address,
                .code = object_word(frame, layout->frame_code) & ~(uintptr_t)TAG_BITS,
                .position = has_owner ? object_word(frame, layout->frame_position)
                                      : (uintptr_t)object_int(frame, layout->frame_position),
                .bytecode_copy = layout->frame_bytecode_copy == NO_FIELD
                                     ? 0
                                     : object_int(frame, layout->frame_bytecode_copy),
                .is_generator = has_owner && frame[layout->frame_owner] == layout->generator_owner};
            count++;
        }
        address = previous;
    }
    chain->count = count < 2 * HALF ? (int)count : 2 * HALF;
    chain->omitted = (int)count - chain->count;
    if (chain->omitted)
        straighten(chain);
    return true;
}

/* At shutdown, one thread first says so and then frees the states of all others, though not their
 * frames. So a word of a state is good if nothing had been said once it was read. */
static UNINSTRUMENTED bool read_own_state(const struct python_interpreter *python,
                                          uintptr_t address, uintptr_t *word) {
    *word = __atomic_load_n((const uintptr_t *)address, __ATOMIC_ACQUIRE);
    return !python->is_finalizing();
}

static ALWAYS_INLINE bool read_state(const struct python_interpreter *python,
                                     enum python_access access, uintptr_t address,
                                     uintptr_t *word) {
    return access == ACCESS_DIRECT ? read_own_state(python, address, word)
                                   : safe_read(word, address, sizeof *word);
}

static ALWAYS_INLINE bool walk_thread(const struct python_interpreter *python,
                                      enum python_access access, struct python_thread thread,
                                      struct frame_chain *chain) {
    const struct python_layout *layout = &python->layout;
    uintptr_t owner = 0, frame = 0;
    return read_state(python, access, thread.state + layout->thread_id, &owner) &&
           owner == (uintptr_t)thread.handle &&
           read_state(python, access, thread.state + layout->thread_frame, &frame) &&
           (layout->c_frame_frame == NO_FIELD ||
            (frame && read_state(python, access, frame + layout->c_frame_frame, &frame))) &&
           walk(layout, access, frame, chain);
}

bool frames_walk_own(const struct python_interpreter *python, struct python_thread thread,
                     struct frame_chain *chain) {
    return !python->is_finalizing() && walk_thread(python, ACCESS_DIRECT, thread, chain);
}

bool frames_walk_safely(const struct python_interpreter *python, struct python_thread thread,
                        struct frame_chain *chain) {
    return walk_thread(python, ACCESS_SAFE, thread, chain);
}

/* A frame that has moved on was still where the first walk saw it, but its callees may not have
 * been its own. */
int frames_count_changed(const struct frame_chain *chain, const struct frame_chain *later) {
    int changed = chain->count;
    for (int other = later->count; changed && other; other--) {
        const struct python_frame *was = &chain->frames[changed - 1];
        const struct python_frame *is = &later->frames[other - 1];
        if (was->address != is->address || was->code != is->code)
            break;
        changed--;
        if (was->position != is->position)
            break;
    }
    return changed;
}
