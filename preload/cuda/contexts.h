/* The CUDA contexts that the program has used. We never create, retain or release one.
 *
 * These objects are never freed, so any thread may keep a pointer. If the driver reuses the handle
 * of a context that has ended, the new context gets a new object. */
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Any thread may read it. Only the functions below change it. */
struct cuda_context {
    struct cuda_context *_Atomic next; /* Among those that have not ended. */
    CUcontext handle;
    CUgreenCtx green; /* NULL unless it is a green context. */
    int device;
    atomic_bool has_ended;
    _Atomic CUresult sticky_error;
    atomic_bool ran_untimed_work; /* Since its last timed operation. */
    atomic_int suspensions;
    atomic_int borrowers;
};

/* On a program's thread. `stream` belongs to the context. NULL if the driver does not know it. */
struct cuda_context *contexts_get(CUcontext handle, CUstream stream);

/* The device of the calling thread's context, or -1. Describes that device in the session. */
int contexts_current_device(void);

/* Whether the calling thread may make calls of our own in the context. A green context may be used
 * only by the one thread on which it is current. */
bool contexts_is_usable_here(const struct cuda_context *context);

struct cuda_context *contexts_first(void);

extern atomic_int contexts_alive; /* For the next. */

/* Of those that are known, and have not ended. */
static inline bool contexts_is_only_one(void) {
    return contexts_alive == 1;
}

/* From now on none of its handles is used. False if it had ended already. Any thread. */
bool contexts_end(struct cuda_context *context);

/* A worker must not call the driver about a context while the program destroys it. So a worker puts
 * its calls between `contexts_borrow` and `contexts_return`, and stops early once the context is
 * suspended. Borrowing fails for one that is suspended, has ended or has a sticky error. */
bool contexts_borrow(struct cuda_context *context);
void contexts_return(struct cuda_context *context);

/* Around a call that may destroy it. Suspending waits for borrowers, but at most half a second,
 * since one may be stuck on a hung device. */
void contexts_suspend(struct cuda_context *context);
void contexts_resume(struct cuda_context *context);

static inline bool contexts_is_suspended(const struct cuda_context *context) {
    return context->suspensions != 0;
}

static inline void contexts_set_sticky_error(struct cuda_context *context, CUresult error) {
    context->sticky_error = error;
}

/* Both test before they write, so that launching threads do not fight over the cache line. */
static inline void contexts_note_untimed_work(struct cuda_context *context) {
    if (!context->ran_untimed_work)
        context->ran_untimed_work = true;
}

/* Whether untimed work was noted since the last call to this. */
static inline bool contexts_take_untimed_work(struct cuda_context *context) {
    return context->ran_untimed_work && atomic_exchange(&context->ran_untimed_work, false);
}
