/* Tells which thread a backward pass runs for.
 *
 * PyTorch runs the pass on a thread of its own for each device, named `pt_autograd_N`, while the
 * thread that called `backward()` waits. Nothing says which thread that is. But it has just
 * launched the forward pass, and it makes no call until the backward pass has ended. So the caller
 * is the thread that was launching kernels last, unless that one is seen to go on during the pass.
 * It stays the caller until it makes a call again.
 *
 * This is bookkeeping only: it reads no clock, and takes no lock. */
#pragma once

#include "preload/origin/shown_path.h"

#include <pthread.h>

/* What one of the program's threads shows to the backward threads. Only it may change that. */
struct backward_caller {
    struct shown_path path;
    _Atomic uintptr_t python_state; /* With `handle`, a `struct python_thread`. */
    _Atomic pthread_t handle;
    _Atomic uint32_t calls; /* It stays the same while the thread waits. */

    /* The rest is private. */
    struct backward_caller *next;
    uint32_t index; /* Its place in the list, from the end and from 1; or 0 if it is not in it. */
    _Atomic uint32_t launches;
    _Atomic int64_t launching_ns; /* The mean time of its last few launches; 0 if there are none. */
};

/* For `backward_note_launch`. */
void backward_list_caller(struct backward_caller *caller);

/* The thread calls the driver, or opens or closes a range. */
static inline void backward_note_call(struct backward_caller *caller) {
    atomic_store_explicit(&caller->calls,
                          atomic_load_explicit(&caller->calls, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* A thread that is no backward thread launches a kernel or a graph. `caller` must never be freed.
 */
static inline void backward_note_launch(struct backward_caller *caller, int64_t now_ns) {
    int64_t mean_ns = atomic_load_explicit(&caller->launching_ns, memory_order_relaxed);
    if (!caller->index)
        backward_list_caller(caller);
    atomic_store_explicit(&caller->launching_ns,
                          mean_ns ? mean_ns + (now_ns - mean_ns) / 4 : now_ns | 1,
                          memory_order_relaxed);
    atomic_store_explicit(&caller->launches,
                          atomic_load_explicit(&caller->launches, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* The thread ends. */
void backward_note_end(struct backward_caller *caller);

/* What a backward thread knows of the others. Only it may use that. */
struct backward_thread;

/* For a thread of this name; NULL unless it is a backward thread. A thread that one of those starts
 * gets its name too, so only the first that is alive counts. */
struct backward_thread *backward_begin(const char *thread_name);
void backward_end(struct backward_thread *thread);

/* Looks at the other threads again. Returns whether the caller's ranges have changed. */
bool backward_refresh(struct backward_thread *thread);

/* The caller as of the last look, or NULL. */
const struct backward_caller *backward_current_caller(const struct backward_thread *thread);

/* The caller's ranges, as of the last look. */
const struct path_copy *backward_caller_path(const struct backward_thread *thread);
