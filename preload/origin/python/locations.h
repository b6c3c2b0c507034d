/* Turns a frame's code object and position into a function, a file and a line, and remembers the
 * answer. Only one thread may use a cache, and a zeroed one is empty. */
#pragma once

#include "preload/origin/python/fingerprint.h"
#include "preload/origin/python/interpreter.h"
#include "support/map.h"

struct python_location {
    uint64_t hash; /* Of the next three. */
    const char *function, *file;
    int64_t line;      /* Or UNKNOWN. */
    bool is_resumable; /* It lies in a generator or a coroutine. */
};

struct location_cache {
    struct map known; /* By fingerprint. */
    size_t size_bytes;
};

enum { LOCATIONS_MAX_AT_ONCE = 256 };

/* Gives each frame's location, or NULL for one that has not begun to run, which Python hides too.
 * False if a frame makes no sense. `count` is at most LOCATIONS_MAX_AT_ONCE. The answers last
 * until the next call. */
bool locations_find(struct location_cache *cache, const struct python_interpreter *python,
                    enum python_access access, const struct python_frame *frames, int count,
                    const struct python_location **locations);
