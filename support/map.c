#include "support/map.h"

#include "support/hash.h"

#include <stdalign.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)hash_bytes(0, key, size))
#include <uthash.h>

struct map_entry {
    UT_hash_handle hh;
    alignas(max_align_t) char value[]; /* The key follows it. */
};

static struct map_entry *entry_of(const void *value) {
    return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static void *value_of(struct map_entry *entry) {
    return entry ? entry->value : NULL;
}

void *map_get(const struct map *map, const void *key, size_t key_size) {
    struct map_entry *entry = NULL;
    HASH_FIND(hh, map->entries, key, key_size, entry);
    return value_of(entry);
}

void *map_put(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added) {
    void *value = map_get(map, key, key_size);
    if (added)
        *added = !value;
    if (value)
        return value;
    size_t key_offset = roundup(value_size, alignof(max_align_t));
    struct map_entry *entry = calloc(1, sizeof *entry + key_offset + key_size + 1);
    if (!entry)
        return NULL;
    memcpy(entry->value + key_offset, key, key_size);
    HASH_ADD_KEYPTR(hh, map->entries, entry->value + key_offset, key_size, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    return entry->value;
}

const void *map_key(const void *value) {
    return entry_of(value)->hh.key;
}

void map_remove(struct map *map, void *value) {
    struct map_entry *entry = entry_of(value);
    HASH_DELETE(hh, map->entries, entry);
    free(entry);
}

void map_clear(struct map *map) {
    struct map_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (entry) {
        struct map_entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

size_t map_count(const struct map *map) {
    return HASH_COUNT(map->entries);
}

void *map_first(const struct map *map) {
    return value_of(map->entries);
}

void *map_next(const void *value) {
    return value ? value_of(entry_of(value)->hh.next) : NULL;
}
