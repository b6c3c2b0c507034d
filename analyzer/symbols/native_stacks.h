/* Reads a session's native stacks, for user_frame.h to resolve. One thread at a time. */
#pragma once

#include "analyzer/symbols/user_frame.h"
#include "schema/session.h"

/* Set `session` and zero the rest. */
struct native_stacks {
    struct session *session;
    struct map kernels; /* After the first read, the launched kernels' names are its keys. */
    struct map modules; /* id -> struct stack_frame, with no address */
    bool has_names;
};

/* By its id in `frames`. The caller frees the array, and the reader owns its texts. */
stack_frames native_stacks_read(struct native_stacks *reader, int64_t stack_id);

void native_stacks_clear(struct native_stacks *reader);
