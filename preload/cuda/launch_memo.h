/* Remembers a thread's recent launches, each in one cache line: the kernel and the tally that its
 * handle and shape led to.
 *
 * A framework runs so much code between two launches that nothing of ours is left in the nearest
 * caches. A look-up in a map then costs several misses, and one here costs one.
 *
 * Only its own thread may use a memo. A zeroed one is empty. */
#pragma once

#include "preload/cuda/kernels.h"
#include "preload/queue/tallies.h"

#include <stdalign.h>

enum { LAUNCH_MEMO_SET_BITS = 8, LAUNCH_MEMO_WAYS = 2 };

struct known_launch {
    alignas(64) CUfunction function;
    const struct cuda_context *context;
    const struct kernel_info *kernel;
    struct call_tally *tally;
    uint32_t grid[3], shared_bytes;
    uint16_t block[3], entry;
    uint32_t generation;
    struct timing_history history; /* The tally's, as of the last launch. */
};

struct launch_memo {
    struct known_launch (*sets)[LAUNCH_MEMO_WAYS]; /* Made at the first use. */
};

/* Some time before `launch_memo_find`. */
void launch_memo_prefetch(const struct launch_memo *memo, CUfunction function,
                          const struct launch_dimensions *shape);

/* `key` has the entry point and the shape as the program gave it. NULL if they are not known. */
struct known_launch *launch_memo_find(const struct launch_memo *memo, CUfunction function,
                                      const struct cuda_context *context,
                                      const struct activity_key *key);

/* After a launch that the driver accepted and whose key is its tally's. `kernels` is the
 * cache that was asked for its kernel. Launches in clusters are not kept. */
void launch_memo_add(struct launch_memo *memo, CUfunction function,
                     const struct cuda_context *context, struct call_tally *tally,
                     const struct kernel_cache *kernels);
