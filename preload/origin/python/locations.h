/* Turns a frame's code object and position into a function, a file and a line, and remembers the
 * answer. Only one thread may use a cache, and a zeroed one is empty.
 *
 * A code object that is freed leaves its address to the next, often with the same addresses for its
 * name and line table. So an answer is used again only if the object has the same serial number
 * (from 3.12), or else the same name, file and line table, compared byte by byte. */
#pragma once

#include "preload/origin/python/interpreter.h"
#include "preload/origin/python/objects.h"

/* What a frame says of itself. */
struct python_frame {
    uintptr_t address, code;
    uintptr_t position;
    int32_t bytecode_copy; /* In free-threaded 3.14, each thread may run a copy of its own. */
    bool is_generator;     /* Known from 3.11. */
};

struct python_location {
    uint64_t hash; /* Of the next three. */
    const char *function, *file;
    int64_t line;      /* Or UNKNOWN. */
    bool is_resumable; /* It lies in a generator or a coroutine. */
};

struct location_cache {
    struct known_location **slots, *all;
    size_t size_bytes;
};

enum { LOCATIONS_MAX_AT_ONCE = 256 };

/* Call this before each stack. It makes room, so earlier answers end. False with no memory. */
bool locations_prepare(struct location_cache *cache);

/* Gives each frame's location, or NULL for one that has not begun to run, which Python hides too.
 * False if a frame makes no sense. `count` is at most LOCATIONS_MAX_AT_ONCE. */
bool locations_find(struct location_cache *cache, const struct python_interpreter *python,
                    enum python_access access, const struct python_frame *frames, int count,
                    const struct python_location **locations);
