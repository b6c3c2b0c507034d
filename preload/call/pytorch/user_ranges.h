/* Records PyTorch's `record_function` ranges as pushed ranges, like those of NVTX. Operators do not
 * pay for this, so it is never switched off. */
#pragma once

#include "preload/call/program_thread.h"

/* Once, when PyTorch has been found usable. Returns the observer's handle, or 0 if it needs none.
 */
uint64_t user_ranges_observe(void);

/* Closes the calling thread's ranges that another thread has ended. */
void user_ranges_catch_up(struct program_thread *thread);

/* Whether the calling thread has just opened one of this name, so that `emit_nvtx` only repeats it.
 * Each range is given once. */
bool user_ranges_claim_latest(struct program_thread *thread, const char *name);
