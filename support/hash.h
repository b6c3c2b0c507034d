/* The 64-bit hash of maps and fingerprints: XXH3, inlined. Chain calls through `seed`. */
#pragma once

#include "support/macros.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}
