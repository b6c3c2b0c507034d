/* Captures call stacks, and stores each distinct one. A native stack is host modules and addresses,
 * which the analyzer turns into names, outside the program. A combined stack adds Python frames and
 * the framework's operator to that.
 *
 * An id is 0 where there is nothing, or no room for it. Nothing here may be called under our lock,
 * since it may ask the loader. */
#pragma once

#include "preload/origin/python/frames.h"

#include <stdbool.h>
#include <stdint.h>

/* The stacks that one thread has had. Only that thread may use it. */
struct stack_cache;

/* A row of `stacks`. Any part may be 0 or NULL. */
struct stack_parts {
    uint32_t native_id;
    uint32_t python_id, forward_id; /* Both are Python stacks. */
    const char *operator_name, *shapes;
    bool is_backward;
};

/* NULL when memory has run out. `free` is enough for one that was never used. */
struct stack_cache *stacks_create_cache(void);

/* Once, on a program's thread: loads the unwinder, or notes why there will be no stacks. */
void stacks_start(void);

/* The calling thread's native and Python stacks. */
struct stack_parts stacks_capture(struct stack_cache *cache);

/* The id of the calling thread's Python stack alone. */
uint32_t stacks_capture_python(struct stack_cache *cache);

/* The id of the Python stack of another thread, as `python_stacks_own_thread` gave it there. The
 * reads cannot fault, whatever that thread does, and take some microseconds a frame. */
uint32_t stacks_read_python(struct stack_cache *cache, struct python_thread thread);

/* The id for a row's `stack_id`: the native stack's own, if there is no other part. The texts are
 * copied. */
uint32_t stacks_combine(struct stack_cache *cache, const struct stack_parts *parts);

/* After a library may have been unloaded, and before another runs in its place. Any thread. */
void stacks_notice_unload(void);
