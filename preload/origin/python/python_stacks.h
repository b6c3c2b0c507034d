/* Captures Python stacks, and stores each distinct one as rows of `python_frames`. Never under our
 * lock. An id is 0 where there is no Python that can be read, no frame, or no room. */
#pragma once

#include "preload/origin/python/frames.h"
#include "preload/origin/stack_ids.h"

/* What one thread has read. Only that thread may use it, and a zeroed one is empty. */
struct python_stack_cache {
    struct python_walk *walk;
    struct location_cache locations;
    struct stack_id_cache ids;
    struct answer_cache by_fingerprint; /* Of the thread's own frames. */
};

/* The calling thread. Its state is 0 if it has none. */
struct python_thread python_stacks_own_thread(void);

/* The id of the calling thread's stack. */
uint32_t python_stacks_capture(struct python_stack_cache *cache);

/* The id of another thread's stack, which may be running, or have ended. It takes a few system
 * calls for each frame. Of frames that change meanwhile, only their callers are given. It is 0
 * where safe_read.h has an obstacle. */
uint32_t python_stacks_read(struct python_stack_cache *cache, struct python_thread thread);
