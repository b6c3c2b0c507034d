/* What one of the program's threads is doing in PyTorch, and what that adds to the origin of its
 * calls. Only that thread may use its state. */
#pragma once

#include "preload/call/program_thread.h"
#include "preload/origin/open_range.h"
#include "preload/origin/pytorch/open_operators.h"
#include "preload/origin/stacks.h"

enum { MAX_EMITTED = 64 };

/* A range of `emit_nvtx` that is kept out of the thread's own. */
struct emitted_range {
    struct open_range range; /* With no name, it gets no row. */
    int outer_depth;         /* How many ordinary ranges lie outside it. */
};

struct pytorch_thread {
    /* For observer.h. */
    uint32_t generation;    /* Of the observer's switch, when `operators` was last emptied. */
    int doubts_left;        /* How many more operators may be inside one that was not seen. */
    uint32_t doubted_stack; /* The Python stack of those, once one has opened. */
    uint32_t unmeasured;    /* Calls of the observer since one was timed. */

    /* For user_ranges.h. */
    uint32_t strays_seen;
    uint64_t last_range_hash; /* Of the name of one that has just opened, or 0. */

    /* For emitted.h. */
    int emitted_count;

    /* On a backward thread: the stack of the call to `backward`, and what held when it was read. */
    struct {
        const struct backward_caller *caller;
        uint32_t calls, stack_id;
        int pass;
    } waiting;

    struct open_operators operators;
    struct emitted_range emitted[MAX_EMITTED];
};

/* Makes the state if there is none. NULL when memory has run out. */
struct pytorch_thread *pytorch_thread_get(struct program_thread *thread);

/* Adds the operator to the thread's own stacks, and for backward work the stacks that led to it. */
void pytorch_thread_complete(struct program_thread *thread, struct stack_parts *parts);

/* For an operation that gets a row: whether it is the first of its operator's call. */
bool pytorch_thread_claim_operator(struct program_thread *thread);

/* The thread ends. */
void pytorch_thread_end(struct program_thread *thread);
