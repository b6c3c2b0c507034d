/* Reads the fields, strings and bytes of Python's objects, either directly or safely. Any thread.
 */
#pragma once

#include "preload/origin/python/layouts.h"
#include "preload/origin/python/safe_read.h"

#include <string.h>

/* The hot path names its access as a constant, and so loses the code for the other. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum python_access {
    ACCESS_DIRECT, /* For what the calling thread's own frames keep alive. */
    ACCESS_SAFE,   /* For anything else. What is read may be garbage. */
};

enum {
    OBJECT_MAX_HEAD_BYTES = 256, /* No layout has a field beyond this. */
    OBJECT_MAX_CHARACTERS = 1024,
    OBJECT_MAX_TEXT_BYTES = 4 * OBJECT_MAX_CHARACTERS,
};

/* The bytes at `address`: themselves, or a copy in `buffer`. NULL if they are not there. */
static ALWAYS_INLINE const char *object_view(enum python_access access, uintptr_t address,
                                             size_t size, char *buffer) {
    if (access == ACCESS_DIRECT)
        return (const char *)address;
    return safe_read(buffer, address, size) ? buffer : NULL;
}

static inline uintptr_t object_word(const char *view, int offset) {
    uintptr_t word;
    memcpy(&word, view + offset, sizeof word);
    return word;
}

static inline int32_t object_int(const char *view, int offset) {
    int32_t number;
    memcpy(&number, view + offset, sizeof number);
    return number;
}

struct object_data {
    uintptr_t address;
    size_t size;
};

/* Finds a string's characters, up to OBJECT_MAX_CHARACTERS. Returns the size of one, or 0. */
size_t object_find_characters(const struct python_layout *layout, enum python_access access,
                              uintptr_t address, struct object_data *data);

struct python_text {
    char raw[OBJECT_MAX_TEXT_BYTES];
    char utf8[OBJECT_MAX_TEXT_BYTES + 1]; /* What UTF-8 cannot hold, and NUL, is U+FFFD. */
};

bool object_read_text(const struct python_layout *layout, enum python_access access,
                      uintptr_t address, struct python_text *text);
