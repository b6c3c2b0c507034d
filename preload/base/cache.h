/* A thread's private copy of answers that would otherwise need the lock or the driver.
 *
 * The module that has the answers counts their changes in a "generation". A cache is emptied when
 * that count moves, so no thread ever touches another's. A zeroed one is empty. */
#pragma once

#include "support/map.h"

#include <stdint.h>

struct answer_cache {
    struct map map;
    uint32_t generation;
};

/* Empties the cache if it is of another generation or has `max_entries`, and returns its map. */
static inline struct map *cache_validate(struct answer_cache *cache, uint32_t generation,
                                         size_t max_entries) {
    if (cache->generation != generation || map_count(&cache->map) >= max_entries) {
        map_clear(&cache->map);
        cache->generation = generation;
    }
    return &cache->map;
}
