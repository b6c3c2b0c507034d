#include "preload/origin/range_paths.h"

#include "preload/base/freelist.h"
#include "preload/base/size_quota.h"
#include "preload/origin/range_notes.h"
#include "schema/store.h"
#include "support/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CACHED = 1 << 12,
    MAX_CACHED_BYTES = 16 << 20, /* Of all threads. */
    MAX_HELD_BYTES = 96 << 20,
    MIN_SWEPT_BYTES = 256 << 10,
    OVERHEAD_BYTES = 128, /* Of a path in memory, with its entry in a cache. */
    SLOT_LIMIT = 1 << 19, /* A handle is a slot, and above that a count of the slot's uses. */
};

struct range_path {
    uint32_t handle, size_bytes, name_offset;
    int64_t id; /* Of its latest row, or 0. */
    char text[];
};

enum slot_state {
    SLOT_IN_USE,  /* Or empty. */
    SLOT_RETIRED, /* Its path has left its cache, and is now the writer's alone. */
    SLOT_UNUSED,  /* Retired before the last collection, and not kept since. */
};

static struct range_path *_Atomic slots[SLOT_LIMIT];
static _Atomic uint8_t states[SLOT_LIMIT];
static _Atomic uint32_t links[SLOT_LIMIT], holds[SLOT_LIMIT], used_slots;
static uint16_t uses[SLOT_LIMIT];
static struct freelist empty_slots;
static _Atomic size_t held_bytes, cached_bytes, retired_bytes, cache_count;
static atomic_bool was_refused;

/* Only the writer touches these. */
static int64_t last_id, first_usable_id = 1;
static int64_t new_bytes, repeated_bytes; /* Stored since the last renewal. */
static int64_t uncommitted_bytes;
static bool is_sweep_due;

static void empty_cache(struct path_cache *cache) {
    MAP_EACH (uint32_t, handle, &cache->paths)
        atomic_store_explicit(&states[*handle % SLOT_LIMIT], SLOT_RETIRED, memory_order_release);
    map_clear(&cache->paths);
    cached_bytes -= cache->size_bytes;
    retired_bytes += cache->size_bytes;
    cache_count--;
    cache->size_bytes = 0;
}

static bool is_full(const struct path_cache *cache) {
    return map_count(&cache->paths) >= MAX_CACHED ||
           (cache->size_bytes && cached_bytes > MAX_CACHED_BYTES &&
            cache->size_bytes > MAX_CACHED_BYTES / cache_count);
}

static struct range_path *create(const char *const *names, int count, size_t text_size) {
    struct range_path *path = held_bytes < MAX_HELD_BYTES ? malloc(sizeof *path + text_size) : NULL;
    uint32_t slot = path ? freelist_take(&empty_slots, links, &used_slots, SLOT_LIMIT) : 0;
    if (!slot) {
        free(path);
        was_refused = true;
        return NULL;
    }
    *path = (struct range_path){.handle = (uint32_t)uses[slot]++ * SLOT_LIMIT + slot,
                                .size_bytes = text_size + OVERHEAD_BYTES};
    char *end = path->text;
    for (int i = 0; i < count; i++) {
        end = i ? stpcpy(end, "/") : end;
        path->name_offset = end - path->text;
        end = stpcpy(end, names[i]);
    }
    slots[slot] = path;
    return path;
}

uint32_t range_paths_intern(struct path_cache *cache, const char *const *names, int count) {
    uint64_t hash = 0;
    size_t text_size = 0;
    for (int i = 0; i < count; i++) {
        size_t length = strlen(names[i]);
        hash = hash_bytes(hash + 1, names[i], length);
        text_size += length + 1;
    }
    uint32_t *handle = map_get(&cache->paths, &hash, sizeof hash);
    if (handle)
        return *handle;
    if (is_full(cache))
        empty_cache(cache);
    handle = map_put(&cache->paths, &hash, sizeof hash, sizeof *handle, NULL);
    const struct range_path *path = handle ? create(names, count, text_size) : NULL;
    if (!path) {
        if (handle)
            map_remove(&cache->paths, handle);
        return 0;
    }
    cache_count += !cache->size_bytes;
    cache->size_bytes += path->size_bytes;
    cached_bytes += path->size_bytes;
    held_bytes += path->size_bytes;
    return *handle = path->handle;
}

void range_paths_hold(uint32_t handle) {
    if (handle)
        holds[handle % SLOT_LIMIT]++;
}

void range_paths_release(uint32_t handle) {
    if (handle)
        holds[handle % SLOT_LIMIT]--;
}

static struct range_path *find(uint32_t handle) {
    struct range_path *path = slots[handle % SLOT_LIMIT];
    return path && path->handle == handle ? path : NULL;
}

static int64_t store(uint32_t handle, struct session *session, bool has_room) {
    struct range_path *path = find(handle);
    if (path && path->id >= first_usable_id)
        return path->id;
    if (!path || !has_room) {
        if (handle)
            range_notes_count(RANGE_NOTE_NO_PATH);
        return 0;
    }
    int64_t before_bytes = store_added_bytes(session);
    store_range_path(session, ++last_id, path->text + path->name_offset, path->text);
    int64_t size_bytes = store_added_bytes(session) - before_bytes;
    *(path->id ? &repeated_bytes : &new_bytes) += size_bytes;
    uncommitted_bytes += size_bytes;
    return path->id = last_id;
}

int64_t range_paths_store(uint32_t handle, struct session *session) {
    return store(handle, session, true);
}

int64_t range_paths_store_if_room(uint32_t handle, struct session *session) {
    return store(handle, session, uncommitted_bytes < size_quota_bytes(QUOTA_COMMIT, INT32_MAX));
}

static void change_state(uint32_t slot, enum slot_state from, enum slot_state to) {
    if (states[slot] == from)
        atomic_store_explicit(&states[slot], to, memory_order_relaxed);
}

static uint32_t slot_end(void) {
    return MIN(used_slots + 1, SLOT_LIMIT);
}

/* Paths that a backlog of records keeps are looked at again whenever much has been retired, and
 * whenever room is short, since then nothing new gets in to be retired. */
void range_paths_before_collecting(void) {
    if (is_sweep_due || (retired_bytes < MAX(MIN_SWEPT_BYTES, held_bytes / 4) && !was_refused))
        return;
    retired_bytes = 0;
    was_refused = false;
    is_sweep_due = true;
    for (uint32_t slot = 1, end = slot_end(); slot < end; slot++)
        if (!holds[slot])
            change_state(slot, SLOT_RETIRED, SLOT_UNUSED);
}

bool range_paths_after_commit(bool succeeded) {
    uncommitted_bytes = 0;
    if (!succeeded)
        range_paths_renew();
    return succeeded && is_sweep_due;
}

void range_paths_keep(uint32_t handle) {
    change_state(handle % SLOT_LIMIT, SLOT_UNUSED, SLOT_RETIRED);
}

void range_paths_sweep(void) {
    is_sweep_due = false;
    for (uint32_t slot = 1, end = slot_end(); slot < end; slot++) {
        if (states[slot] != SLOT_UNUSED)
            continue;
        struct range_path *path = atomic_exchange(&slots[slot], NULL);
        held_bytes -= path->size_bytes;
        free(path);
        states[slot] = SLOT_IN_USE;
        freelist_push(&empty_slots, links, slot);
    }
}

bool range_paths_have_grown(int64_t size_bytes) {
    return new_bytes >= MAX(size_bytes, repeated_bytes);
}

int64_t range_paths_renew(void) {
    new_bytes = repeated_bytes = 0;
    return first_usable_id = last_id + 1;
}
