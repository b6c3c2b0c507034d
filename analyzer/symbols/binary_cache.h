/* Keeps opened programs and libraries, so that the many sessions of a job share the work of reading
 * their symbols. One thread at a time. */
#pragma once

#include "support/map.h"

/* A zeroed one is empty. */
struct binary_cache {
    struct map binaries;
};

/* What `binary_open` gives, which may be NULL. The cache owns it. */
struct binary *binary_cache_get(struct binary_cache *cache, const char *path, const char *build_id);

void binary_cache_clear(struct binary_cache *cache);
