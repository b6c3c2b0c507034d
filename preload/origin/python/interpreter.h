/* Finds the CPython in this process, and checks that it is a build whose layout is known. It may be
 * the program itself or a library, loaded in any way and at any time. Any thread. */
#pragma once

#include "preload/origin/python/layouts.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct python_interpreter {
    struct python_layout layout;
    size_t layout_index;
    uintptr_t code_type;
    uintptr_t text_start, text_size; /* Its machine code. */
    /* Neither needs the GIL, nor a running interpreter. */
    void *(*own_thread_state)(void);
    int (*is_finalizing)(void);
};

/* For `python_interpreter_get`. */
extern const struct python_interpreter *_Atomic python_interpreter_found;

/* NULL unless one has been found that can be read. It then stays loaded, and never changes. */
static inline const struct python_interpreter *python_interpreter_get(void) {
    return python_interpreter_found;
}

/* Whether the address lies in the interpreter's machine code. */
static inline bool python_interpreter_holds(const void *address) {
    const struct python_interpreter *python = python_interpreter_get();
    return python && (uintptr_t)address - python->text_start < python->text_size;
}

/* Looks for one, if libraries have been loaded since the last look. One that cannot be read gets a
 * note. It leaves `dlerror` alone. Never under our lock. */
void python_interpreter_search(void);
