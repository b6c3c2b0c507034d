#include "preload/call/nccl/communicators.h"

#include "preload/base/lock.h"
#include "preload/base/size_quota.h"
#include "preload/queue/messages.h"
#include "support/map.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_REMEMBERED = 1 << 12, MAX_SERIES = 1 << 16 };

/* As its row. */
struct known_communicator {
    struct communicator about;
    int64_t rank;
    bool is_whole;
    bool is_stored; /* As it now is. */
};

struct series_key {
    int64_t hash, peer, series;
};

/* All are under the lock. */
static struct map known;  /* hash -> struct known_communicator, oldest first */
static struct map counts; /* struct series_key -> int64_t */
static uint32_t last_id;

/* What those that were made without a hash have in common. */
static struct {
    bool is_any;
    int64_t ranks, rank;
    bool has_many_ranks; /* The process may be several ranks of one. */
} unnamed = {.ranks = UNKNOWN, .rank = UNKNOWN};

void communicators_name(int64_t hash, char name[COMMUNICATOR_NAME_SIZE]) {
    *name = '\0';
    if (hash != UNKNOWN)
        snprintf(name, COMMUNICATOR_NAME_SIZE, "0x%" PRIx64, (uint64_t)hash);
}

static void store(const void *body, struct session *session) {
    const struct known_communicator *own = body;
    char name[COMMUNICATOR_NAME_SIZE];
    communicators_name(own->about.hash, name);
    STORE_ROW(session, communicator_row, .id = own->about.id, .name = *name ? name : NULL,
              .ranks = own->about.ranks, .rank = own->rank, .is_whole = own->is_whole);
}

/* Under the lock, like the functions down to `note_unnamed`. */
static void post(struct known_communicator *own) {
    int64_t most = size_quota_bytes(QUOTA_COMMUNICATORS, INT32_MAX) / QUOTA_BYTES_PER_ROW;
    if (!own->about.id && last_id < most)
        own->about.id = ++last_id;
    if (own->about.id && !own->is_stored)
        own->is_stored = messages_send(store, own, sizeof *own);
}

static struct known_communicator *find(int64_t hash) {
    return map_get(&known, &hash, sizeof hash);
}

/* Once any has been forgotten, a new one may be that one again, whose numbers are lost. */
static struct known_communicator *add(int64_t hash, int64_t ranks, int64_t rank, bool is_whole) {
    if (map_count(&known) >= MAX_REMEMBERED) {
        map_remove(&known, map_first(&known));
        unnamed.is_any = unnamed.has_many_ranks = true;
        unnamed.ranks = unnamed.rank = UNKNOWN;
    }
    struct known_communicator *own = map_put(&known, &hash, sizeof hash, sizeof *own, NULL);
    if (own)
        *own = (struct known_communicator){{0, hash, ranks}, rank, is_whole, false};
    return own;
}

static void mark_not_whole(struct known_communicator *own) {
    own->is_stored &= !own->is_whole;
    own->is_whole = false;
}

static int64_t next_number(struct known_communicator *own, int64_t peer, enum call_series series) {
    struct series_key key = {own->about.hash, series == SERIES_COLLECTIVES ? 0 : peer, series};
    int64_t *count = map_get(&counts, &key, sizeof key);
    if (!count && map_count(&counts) < MAX_SERIES)
        count = map_put(&counts, &key, sizeof key, sizeof *count, NULL);
    if (!count)
        mark_not_whole(own);
    return count ? ++*count : UNKNOWN;
}

static void note_unnamed(int64_t ranks, int64_t rank, bool has_many_ranks) {
    unnamed.has_many_ranks |= has_many_ranks || (unnamed.is_any && ranks != UNKNOWN &&
                                                 ranks == unnamed.ranks && rank != unnamed.rank);
    unnamed.ranks = !unnamed.is_any || unnamed.ranks == ranks ? ranks : UNKNOWN;
    unnamed.rank = !unnamed.is_any || unnamed.rank == rank ? rank : UNKNOWN;
    unnamed.is_any = true;
    /* Before NCCL 2.25 all calls share one entry. Those from now on may be of another size. */
    struct known_communicator *all = find(UNKNOWN);
    if (all && all->about.ranks != unnamed.ranks)
        map_remove(&known, all);
}

void communicators_note_creation(const struct nccl_payload *payload) {
    bool is_of_all = payload->devices != UNKNOWN;
    int64_t ranks = is_of_all ? payload->devices : payload->ranks;
    lock_acquire();
    struct known_communicator *own = NULL;
    if (payload->communicator == UNKNOWN || !payload->communicator) {
        note_unnamed(ranks, payload->rank, is_of_all);
    } else if ((own = find(payload->communicator))) {
        own->rank = UNKNOWN;
        own->is_whole = own->is_stored = false;
    } else {
        own = add(payload->communicator, ranks, payload->rank, !is_of_all);
    }
    if (own)
        post(own);
    lock_release();
}

void communicators_note_end(const struct nccl_payload *payload) {
    lock_acquire();
    struct known_communicator *own =
        payload->communicator == UNKNOWN ? NULL : find(payload->communicator);
    if (own && payload->ranks != UNKNOWN) {
        own->about.ranks = payload->ranks;
        own->is_whole &= own->rank == UNKNOWN || own->rank == payload->rank;
        own->rank = own->is_whole ? payload->rank : own->rank;
        own->is_stored = false;
        post(own);
    }
    lock_release();
}

struct communicator communicators_note_call(const struct nccl_payload *payload,
                                            enum call_series series, int64_t *sequence) {
    int64_t hash = payload->communicator;
    struct communicator about = {0, hash, UNKNOWN};
    *sequence = UNKNOWN;
    lock_acquire();
    struct known_communicator *own = find(hash);
    if (!own)
        own = add(hash, unnamed.ranks, unnamed.rank, hash != UNKNOWN && !unnamed.has_many_ranks);
    if (own && series != SERIES_NONE && hash != UNKNOWN)
        *sequence = next_number(own, payload->peer, series);
    if (own) {
        post(own);
        about = own->about;
    }
    lock_release();
    return about;
}

void communicators_note_gap(int64_t hash) {
    lock_acquire();
    struct known_communicator *own = find(hash);
    if (own) {
        mark_not_whole(own);
        post(own);
    }
    lock_release();
}
