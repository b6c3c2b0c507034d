/* Follows a thread's chain of Python frames, without the GIL. Any thread. */
#pragma once

#include "preload/origin/python/locations.h"

#include <pthread.h>

/* What it takes to find a thread's frames from another. Either may be out of date. */
struct python_thread {
    uintptr_t state; /* Its PyThreadState, or 0. */
    pthread_t handle;
};

/* Innermost first. A longer chain loses its middle: the user's code is at one end or the other. */
struct frame_chain {
    int count;
    int omitted; /* Between the two halves. */
    struct python_frame frames[LOCATIONS_MAX_AT_ONCE];
};

/* The calling thread's frames, which stay as they are while it is in the recorder. False once the
 * interpreter is shutting down, when another thread may be freeing this one's state. */
bool frames_walk_own(const struct python_interpreter *python, struct python_thread thread,
                     struct frame_chain *chain);

/* As `frames_walk_own`, but it gives only a hash, which is 0 for no frames. Chains with one hash
 * have the same functions, files and lines. This is all that a launch usually needs. */
bool frames_fingerprint_own(const struct python_interpreter *python, struct python_thread thread,
                            uint64_t *fingerprint);

/* Any thread's, by safe reads. False if they lead nowhere. If the thread is running, the chain may
 * be one that never was. */
bool frames_walk_safely(const struct python_interpreter *python, struct python_thread thread,
                        struct frame_chain *chain);

/* How many of the innermost frames a later walk does not bear out. */
int frames_count_changed(const struct frame_chain *chain, const struct frame_chain *later);
