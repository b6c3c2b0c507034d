/* A hash map from bytes to fixed-size values, over uthash. A zeroed one is empty.
 *
 * The map copies keys and owns values, whose addresses never change. It iterates in order of
 * insertion. A struct used as a key must have its padding zeroed. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct map {
    struct map_entry *entries;
};

/* The key's value, or NULL. */
void *map_get(const struct map *map, const void *key, size_t key_size);

/* The key's value, added as `value_size` zero bytes if absent; `added` may be NULL.
 * Returns NULL only when memory runs out. */
void *map_put(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added);

/* A value's key. A NUL follows it, so a text key is a C string. */
const void *map_key(const void *value);

void map_remove(struct map *map, void *value);
void map_clear(struct map *map);
size_t map_count(const struct map *map);

void *map_first(const struct map *map);
void *map_next(const void *value); /* NULL stays NULL. */

/* The body may remove the value that it is given. */
#define MAP_EACH(type, value, map)                                                                 \
    for (__typeof__(type) *(value) = map_first(map), *next_##value = map_next(value); (value);     \
         (value) = next_##value, next_##value = map_next(value))
