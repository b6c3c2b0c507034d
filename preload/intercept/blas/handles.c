#include "preload/intercept/blas/handles.h"

#include "preload/base/hot.h"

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

static inline void change(uint64_t handle, unsigned mask, unsigned bits) {
    _Atomic uint64_t *words = buckets[bucket_of(handle)].words;
    bool is_stored = !bits;
    for (int way = 0; way < WAYS; way++) {
        uint64_t held = words[way];
        if (!is_of(held, handle))
            continue;
        uint64_t wanted = (held & ~(uint64_t)mask) | bits;
        if (wanted != held)
            atomic_compare_exchange_strong(&words[way], &held, (uint8_t)wanted ? wanted : 0);
        is_stored = true;
    }
    for (int way = 0; way < WAYS && !is_stored; way++)
        is_stored =
            atomic_compare_exchange_strong(&words[way], &(uint64_t){0}, handle << MODE_BITS | bits);
    if (!is_stored)
        has_overflowed[bucket_of(handle)] = true;
}

HOT_CODE void blas_handles_set_math(uint64_t handle, int mode) {
    change(handle, MATH_MASK, (unsigned)mode & MATH_MASK);
}

HOT_CODE void blas_handles_set_pointers(uint64_t handle, bool has_device_scalars) {
    change(handle, DEVICE_SCALARS, has_device_scalars ? DEVICE_SCALARS : 0);
}

void blas_handles_forget(uint64_t handle) {
    change(handle, MATH_MASK | DEVICE_SCALARS, 0);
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
