#include "preload/origin/stack_ids.h"

#include "preload/base/lock.h"
#include "preload/base/size_quota.h"
#include "preload/queue/notes.h"

enum { MAX_CACHED = 1 << 15, MAX_REMEMBERED = 1 << 17 };

/* All under the lock. */
static struct map ids; /* hash -> id */
static uint32_t last_id;

/* Each kind has a share of its own, so that long stacks cannot crowd out the rows that use them. */
static struct stack_share {
    enum size_quota quota;
    int64_t stored_bytes;
} shares[] = {[STACK_NATIVE] = {QUOTA_STACKS, 0},
              [STACK_PYTHON] = {QUOTA_PYTHON_STACKS, 0},
              [STACK_COMBINED] = {QUOTA_COMBINED_STACKS, 0}};

static uint32_t add(const struct stack_entry *entry, bool *may_fit_later) {
    struct stack_share *share = &shares[entry->kind];
    if (share->stored_bytes + (int64_t)entry->size_bytes >
        size_quota_bytes(share->quota, INT64_MAX)) {
        notes_post("stacks", "%s, some call stacks are not stored.", size_quota_reason());
        return 0;
    }
    *may_fit_later = !entry->post(last_id + 1, entry->data);
    if (*may_fit_later)
        return 0;
    share->stored_bytes += (int64_t)entry->size_bytes;
    return ++last_id;
}

static uint32_t intern(const struct stack_entry *entry, bool *may_fit_later) {
    uint64_t key = entry->hash + entry->kind;
    lock_acquire();
    uint32_t *known = map_get(&ids, &key, sizeof key);
    uint32_t id = known ? *known : add(entry, may_fit_later);
    if (id && !known) {
        if (map_count(&ids) >= MAX_REMEMBERED)
            map_remove(&ids, map_first(&ids));
        if ((known = map_put(&ids, &key, sizeof key, sizeof *known, NULL)))
            *known = id;
    }
    lock_release();
    return id;
}

uint32_t stack_ids_intern(const struct stack_entry *entry) {
    return intern(entry, &(bool){false});
}

uint32_t stack_ids_get(struct stack_id_cache *cache, const struct stack_entry *entry) {
    uint32_t *known = map_get(&cache->answers.map, &entry->hash, sizeof entry->hash);
    cache->may_fit_later = false;
    if (known)
        return *known;
    uint32_t id = intern(entry, &cache->may_fit_later);
    if (!cache->may_fit_later &&
        (known = map_put(cache_validate(&cache->answers, 0, MAX_CACHED), &entry->hash,
                         sizeof entry->hash, sizeof id, NULL)))
        *known = id;
    return id;
}
