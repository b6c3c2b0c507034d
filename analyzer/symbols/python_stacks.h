/* Reads a session's Python stacks, each once, and finds the frames that say where a call came from.
 * One thread at a time. */
#pragma once

#include "analyzer/symbols/python_code.h"
#include "schema/statement.h"
#include "support/map.h"

struct python_frame {
    const char *file, *function; /* Within one reader, equal texts have equal addresses. */
    int64_t line;                /* Or UNKNOWN. */
    enum python_owner owner;
};

struct python_stack {
    /* The innermost frame of the user's own code, or else of a package. NULL if there is neither.
     */
    const struct python_frame *own;
    /* The innermost frame of a package, if `own` is the user's and leads to it. Otherwise NULL. */
    const struct python_frame *package;
    size_t count;
    struct python_frame frames[]; /* Innermost first. */
};

/* Set `session` and zero the rest. */
struct python_stacks {
    struct session *session;
    struct map stacks, calls, names, texts;
};

/* By its id in `python_frames`. Never NULL: an unknown one has no frames. The reader owns it. */
const struct python_stack *python_stacks_get(struct python_stacks *reader, int64_t id);

/* The same by the `stack_id` of a row. Backward work has that of the call to `backward`. */
const struct python_stack *python_stacks_of_call(struct python_stacks *reader, int64_t stack_id);

void python_stacks_clear(struct python_stacks *reader);
