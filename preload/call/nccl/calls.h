/* Follows a thread through NCCL's calls, by their NVTX ranges. Each that moves data gets a row of
 * `collective_calls`, and is the library call of the operations that it submits.
 *
 * The calls of a group submit nothing until its end, where one kernel may serve them all. They
 * share one library call, which has the sum of their bytes. On the thread that makes the calls. */
#pragma once

#include "preload/call/nccl/payload.h"

struct program_thread;

/* Before each push and each pop of a range in NCCL's domain. `name` may be NULL. */
void nccl_calls_push(struct program_thread *thread, const char *name,
                     const struct nccl_payload *payload);
void nccl_calls_pop(const struct nccl_payload *payload);
