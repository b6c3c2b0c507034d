/* Takes the NVTX ranges that PyTorch's `emit_nvtx` pushes for operators, and makes them operators,
 * as an import does. Each gets a row of that kind, and is in no range's path. Where PyTorch is not
 * observed directly, they also give work its operator, shapes and forward stack.
 *
 * These are all for the calling thread's pushes and pops in the default domain. */
#pragma once

#include "preload/call/program_thread.h"

/* False if it is an ordinary range, which is then the caller's to push. */
bool emitted_push(struct program_thread *thread, const char *name);

/* False if the innermost range is an ordinary one. */
bool emitted_pop(struct program_thread *thread);

/* How many are open. */
int emitted_depth(const struct program_thread *thread);

void emitted_close_all(struct program_thread *thread);
