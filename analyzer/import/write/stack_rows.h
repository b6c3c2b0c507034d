/* Stores each distinct stack of an imported process once. */
#pragma once

#include "analyzer/import/write/conversion.h"

/* The stacks' ids are the session's, and the names' are staged. Any may be 0. */
struct stack_parts {
    int64_t api_id, python_stack_id, forward_stack_id, operator_id, shapes_id, is_backward;
};

/* The id of its row of `stacks`, or 0 if it has no more than a call's name. */
int64_t stack_rows_store(struct conversion *conversion, const struct stack_parts *parts);

/* Where the id of a stack of `python_frames` is remembered, by a hash of its frames. If that holds
 * 0, the caller takes the next id, and stores the frames. */
int64_t *stack_rows_python_id(struct conversion *conversion, uint64_t hash);

/* Stores "file(line): function" at this depth. Returns false, and stores nothing, for other text.
 */
bool stack_rows_add_frame(struct conversion *conversion, int64_t python_stack_id, int64_t depth,
                          const char *text);

/* The Python stack for a host event's staged `frames`, or 0 if none of them is a frame. */
int64_t stack_rows_listed_frames(struct conversion *conversion, int64_t frames_id);

/* Works out the call sites, after the last stack. */
void stack_rows_finish(struct conversion *conversion);
