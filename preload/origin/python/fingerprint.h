/* Hashes what decides a frame's function, file and line, at far less cost than working those out.
 * Any thread.
 *
 * A code object that is freed leaves its address to the next, often with the same addresses for its
 * name and its line table. From 3.12 a serial number tells the two apart, and before that
 * code_frees.h does. Where neither can, as for another thread's frames, the contents are hashed. */
#pragma once

#include "preload/origin/python/code_frees.h"
#include "preload/origin/python/objects.h"
#include "support/macros.h"

/* What a frame says of itself. */
struct python_frame {
    uintptr_t address, code;
    uintptr_t position;
    int32_t bytecode_copy; /* In free-threaded 3.14, each thread may run a copy of its own. */
    bool is_generator;     /* Known from 3.11. */
};

/* Both halves of a product. It is made twice, or GCC would pass it through memory. */
static ALWAYS_INLINE uint64_t fingerprint_mix(uint64_t first, uint64_t second) {
    first += 0x9E3779B97F4A7C15;
    second += 0xD6E8FEB86659FD93;
    return first * second ^ (uint64_t)((__uint128_t)first * second >> 64);
}

/* Of the name, the file and the line table. */
uint64_t fingerprint_contents(const struct python_layout *layout, enum python_access access,
                              const char *code);

/* `code` is a view of the frame's code object. */
static ALWAYS_INLINE uint64_t fingerprint_frame(const struct python_layout *layout,
                                                enum python_access access,
                                                const struct python_frame *frame, const char *code,
                                                bool frees_are_counted) {
    uint64_t identity =
        layout->code_version == NO_FIELD ? 0 : (uint32_t)object_int(code, layout->code_version);
    if (layout->code_version == NO_FIELD && frees_are_counted)
        identity = atomic_load_explicit(code_frees_at(frame->code), memory_order_relaxed);
    else if (!identity)
        identity = fingerprint_contents(layout, access, code);
    uint64_t first_line = (uint32_t)object_int(code, layout->code_first_line);
    return fingerprint_mix(frame->code * 0x2545F4914F6CDD1D + frame->position,
                           identity ^ first_line << 32);
}
