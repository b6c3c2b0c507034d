#include "preload/origin/python/frames.h"

#include "preload/base/loader.h"
#include "preload/origin/python/layout_table.h"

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

/* False for a frame that the interpreter made for itself. */
static ALWAYS_INLINE bool read_frame(const struct python_layout *layout, uintptr_t address,
                                     const char *view, struct python_frame *frame) {
    bool has_owner = layout->frame_owner != NO_FIELD;
    if (has_owner && view[layout->frame_owner] >= layout->first_hidden_owner)
        return false;
    *frame = (struct python_frame){
        .address = address,
        .code = object_word(view, layout->frame_code) & ~(uintptr_t)TAG_BITS,
        .position = has_owner ? object_word(view, layout->frame_position)
                              : (uintptr_t)object_int(view, layout->frame_position),
        .bytecode_copy = layout->frame_bytecode_copy == NO_FIELD
                             ? 0
                             : object_int(view, layout->frame_bytecode_copy),
        .is_generator = has_owner && view[layout->frame_owner] == layout->generator_owner};
    return true;
}

static bool walk(const struct python_layout *layout, enum python_access access, uintptr_t address,
                 struct frame_chain *chain) {
    unsigned count = 0;
    for (int depth = 0; address; depth++) {
        char buffer[OBJECT_MAX_HEAD_BYTES];
        const char *view = object_view(access, address, layout->frame_size, buffer);
        if (!view || (access == ACCESS_SAFE && depth == MAX_SAFE_DEPTH))
            return false;
        uintptr_t previous = object_word(view, layout->frame_previous);
        if (access == ACCESS_SAFE && !previous && is_freed(layout, view))
            return false;
        count += read_frame(layout, address, view,
                            &chain->frames[count < HALF ? count : HALF + count % HALF]);
        address = previous;
    }
    chain->count = count < 2 * HALF ? (int)count : 2 * HALF;
    chain->omitted = (int)count - chain->count;
    if (chain->omitted)
        straighten(chain);
    return true;
}

static ALWAYS_INLINE uint64_t fingerprint_chain(const struct python_layout *layout,
                                                const struct python_interpreter *python,
                                                uintptr_t address) {
    uint64_t hash = 0;
    uintptr_t code_type = python->code_type;
    bool frees_are_counted = layout->code_version == NO_FIELD && code_frees_are_counted(python);
    for (; address; address = object_word((const char *)address, layout->frame_previous)) {
        struct python_frame frame;
        if (!read_frame(layout, address, (const char *)address, &frame))
            continue;
        const char *code = (const char *)frame.code;
        if (!code || object_word(code, layout->object_type) != code_type)
            return 0;
        hash = hash * 0x2545F4914F6CDD1D +
               fingerprint_frame(layout, ACCESS_DIRECT, &frame, code, frees_are_counted);
    }
    return hash;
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

static ALWAYS_INLINE bool find_innermost(const struct python_interpreter *python,
                                         enum python_access access, struct python_thread thread,
                                         uintptr_t *frame) {
    const struct python_layout *layout = &python->layout;
    uintptr_t owner = 0;
    return (access == ACCESS_SAFE || !python->is_finalizing()) &&
           read_state(python, access, thread.state + layout->thread_id, &owner) &&
           owner == (uintptr_t)thread.handle &&
           read_state(python, access, thread.state + layout->thread_frame, frame) &&
           (layout->c_frame_frame == NO_FIELD ||
            (*frame && read_state(python, access, *frame + layout->c_frame_frame, frame)));
}

bool frames_walk_own(const struct python_interpreter *python, struct python_thread thread,
                     struct frame_chain *chain) {
    uintptr_t frame = 0;
    return find_innermost(python, ACCESS_DIRECT, thread, &frame) &&
           walk(&python->layout, ACCESS_DIRECT, frame, chain);
}

/* Each layout gets a loop of its own, in which the offsets are constants. */
bool frames_fingerprint_own(const struct python_interpreter *python, struct python_thread thread,
                            uint64_t *fingerprint) {
    uintptr_t frame = 0;
    if (!find_innermost(python, ACCESS_DIRECT, thread, &frame))
        return false;
#define TRY_LAYOUT(index)                                                                          \
    if (python->layout_index == (index))                                                           \
        *fingerprint = fingerprint_chain(&PYTHON_LAYOUTS[index], python, frame);
    EACH_PYTHON_LAYOUT(TRY_LAYOUT)
    return true;
}

bool frames_walk_safely(const struct python_interpreter *python, struct python_thread thread,
                        struct frame_chain *chain) {
    uintptr_t frame = 0;
    return find_innermost(python, ACCESS_SAFE, thread, &frame) &&
           walk(&python->layout, ACCESS_SAFE, frame, chain);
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
