#include "preload/intercept/blas/handles.h"

#include <stdalign.h>
#include <stdatomic.h>

enum { BUCKET_BITS = 9, WAYS = 8, MODE_BITS = 8, MATH_MASK = 0xF, DEVICE_SCALARS = 0x10 };

/* A word holds a handle above its modes, or is 0. Handles with the default modes have none. */
static struct bucket {
    alignas(WAYS * sizeof(uint64_t)) _Atomic uint64_t words[WAYS];
} buckets[1 << BUCKET_BITS];
static atomic_bool has_overflowed[1 << BUCKET_BITS];

static unsigned bucket_of(uint64_t handle) {
    return (unsigned)(handle * UINT64_C(0x9E3779B97F4A7C15) >> (64 - BUCKET_BITS));
}

static bool is_of(uint64_t word, uint64_t handle) {
    return word && (word ^ handle << MODE_BITS) >> MODE_BITS == 0;
}

void blas_handles_set(uint64_t handle, struct blas_modes modes) {
    _Atomic uint64_t *words = buckets[bucket_of(handle)].words;
    unsigned bits = (modes.math & MATH_MASK) | (modes.has_device_scalars ? DEVICE_SCALARS : 0);
    uint64_t wanted = bits ? handle << MODE_BITS | bits : 0;
    bool is_stored = !wanted;
    for (int way = 0; way < WAYS; way++) {
        uint64_t held = words[way];
        if (is_of(held, handle))
            is_stored |=
                held == wanted || atomic_compare_exchange_strong(&words[way], &held, wanted);
    }
    for (int way = 0; way < WAYS && !is_stored; way++)
        is_stored = atomic_compare_exchange_strong(&words[way], &(uint64_t){0}, wanted);
    if (!is_stored)
        has_overflowed[bucket_of(handle)] = true;
}

bool blas_handles_get(uint64_t handle, struct blas_modes *modes) {
    unsigned bits = 0;
    for (int way = 0; way < WAYS; way++) {
        uint64_t held = buckets[bucket_of(handle)].words[way];
        bits |= is_of(held, handle) ? (uint8_t)held : 0;
    }
    *modes = (struct blas_modes){bits & MATH_MASK, bits & DEVICE_SCALARS};
    return !has_overflowed[bucket_of(handle)];
}
