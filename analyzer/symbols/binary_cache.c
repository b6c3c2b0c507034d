#include "analyzer/symbols/binary_cache.h"

#include "analyzer/symbols/binary.h"

#include <string.h>

struct binary *binary_cache_get(struct binary_cache *cache, const char *path,
                                const char *build_id) {
    char *key = memory_format("%s %s", build_id ? build_id : "", path);
    bool added = false;
    struct binary **binary =
        memory_check(map_put(&cache->binaries, key, strlen(key), sizeof *binary, &added));
    free(key);
    if (added)
        *binary = binary_open(path, build_id);
    return *binary;
}

void binary_cache_clear(struct binary_cache *cache) {
    MAP_EACH (struct binary *, binary, &cache->binaries)
        binary_close(*binary);
    map_clear(&cache->binaries);
}
