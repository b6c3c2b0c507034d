/* Works out a launch's clusters of blocks, on compute capability 9.0 and later. On the program's
 * threads, each with its own cache. */
#pragma once

#include "preload/base/cache.h"
#include "preload/queue/activity_key.h"

#include <cuda.h>

/* A zeroed one is empty. */
struct cluster_cache {
    struct answer_cache answers;
};

/* Takes the size from the value of a launch's or a graph node's cluster attribute. */
void clusters_set_size(struct launch_dimensions *shape, const CUlaunchAttributeValue *value);

/* Adds to the key what only the driver knows: a size that the kernel itself requires, and how many
 * clusters the device holds at once. `function` is the key's kernel, which the driver has accepted
 * on `stream`. The driver is asked once for each kernel and shape on a thread. */
void clusters_complete(struct cluster_cache *cache, struct activity_key *key, CUfunction function,
                       CUstream stream);

/* The same before a launch, without asking the driver. */
void clusters_complete_from_cache(const struct cluster_cache *cache, struct activity_key *key);
