#include "preload/cuda/launch_memo.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct known_launch) == 64, "an entry is one cache line");

static struct known_launch *set_of(const struct launch_memo *memo, CUfunction function,
                                   const struct launch_dimensions *shape) {
    uint64_t mix = (uintptr_t)function + shape->grid[0] * UINT64_C(0x100000001) +
                   ((uint64_t)shape->grid[1] << 20) + ((uint64_t)shape->grid[2] << 44);
    return memo->sets[mix * UINT64_C(0x9E3779B97F4A7C15) >> (64 - LAUNCH_MEMO_SET_BITS)];
}

void launch_memo_prefetch(const struct launch_memo *memo, CUfunction function,
                          const struct launch_dimensions *shape) {
    if (memo->sets)
        __builtin_prefetch(set_of(memo, function, shape));
}

static bool has_shape(const struct known_launch *launch, const struct launch_dimensions *shape) {
    for (int axis = 0; axis < 3; axis++)
        if (launch->grid[axis] != shape->grid[axis] || launch->block[axis] != shape->block[axis] ||
            shape->cluster[axis] > 1)
            return false;
    return launch->shared_bytes == shape->shared_bytes;
}

struct known_launch *launch_memo_find(const struct launch_memo *memo, CUfunction function,
                                      const struct cuda_context *context,
                                      const struct activity_key *key) {
    if (!memo->sets)
        return NULL;
    struct known_launch *set = set_of(memo, function, &key->shape);
    for (struct known_launch *launch = set; launch < set + LAUNCH_MEMO_WAYS; launch++)
        if (launch->function == function && launch->context == context &&
            launch->entry == key->entry && launch->generation == kernels_generation() &&
            has_shape(launch, &key->shape))
            return launch;
    return NULL;
}

static bool has_sets(struct launch_memo *memo) {
    size_t size = sizeof *memo->sets << LAUNCH_MEMO_SET_BITS;
    if (!memo->sets && (memo->sets = aligned_alloc(sizeof *memo->sets, size)))
        memset(memo->sets, 0, size);
    return memo->sets;
}

void launch_memo_add(struct launch_memo *memo, CUfunction function,
                     const struct cuda_context *context, struct call_tally *tally,
                     const struct kernel_cache *kernels) {
    const struct launch_dimensions *shape = &tally->key.shape;
    if (shape->cluster[0] || !tally->key.kernel || tally->key.kernel->cluster[0] || !has_sets(memo))
        return;
    struct known_launch *set = set_of(memo, function, shape);
    memmove(set + 1, set, (LAUNCH_MEMO_WAYS - 1) * sizeof *set);
    *set = (struct known_launch){
        .function = function,
        .context = context,
        .kernel = tally->key.kernel,
        .tally = tally,
        .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
        .shared_bytes = shape->shared_bytes,
        .block = {(uint16_t)shape->block[0], (uint16_t)shape->block[1], (uint16_t)shape->block[2]},
        .entry = tally->key.entry,
        .history = tallies_history(tally),
        .generation = kernels->answers.generation,
    };
}
