/* Says where each CUDA call came from: its Python stack, its operator, the forward operator of a
 * backward node, and the product or collective that it is part of. It is shown a process's host
 * events in order of time.
 *
 * A call's operator is the backward node that it is in, or else the outermost of the dispatcher's
 * operators, which is the one that the user wrote. Failing both, it is the innermost operator of
 * any kind. So an event that holds a whole model, such as a compiled region, hides nothing. Nor
 * does a node hide the forward work that a checkpoint runs again in it. */
#pragma once

#include "analyzer/import/write/python_thread.h"

struct open_operator;
struct open_library_call;

/* A zeroed one has nothing open. It must not move. */
struct thread_origin {
    struct python_thread python;
    ARRAY(struct open_operator) operators;
    ARRAY(struct open_library_call) library_calls;
    bool has_operators;
    bool is_autograd; /* It is one of the threads that only run backward passes. */
};

/* Set the first two fields, and zero the rest. */
struct call_origins {
    struct conversion *conversion;
    struct thread_origin *main_thread;
    struct thread_origin *forward_thread; /* That ran the latest node's forward operator. */
    struct map by_sequence, by_link;      /* Of forward operators. */
    int64_t last_number;
};

/* Takes a function, an operator, a library call or a link. */
void call_origins_open(struct call_origins *origins, struct thread_origin *thread,
                       const struct host_event_row *event);

/* Sets the row's stack, and what it says of the operator's and the library's call. */
void call_origins_attribute(struct call_origins *origins, struct thread_origin *thread,
                            const struct host_event_row *call, struct attributed_call_row *row);

void call_origins_end_thread(struct call_origins *origins, struct thread_origin *thread);
void call_origins_clear(struct call_origins *origins);
