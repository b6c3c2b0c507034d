#include "preload/origin/library_calls.h"

#include "preload/base/lock.h"
#include "preload/base/size_quota.h"
#include "preload/queue/messages.h"
#include "preload/queue/notes.h"
#include "support/hash.h"
#include "support/map.h"

#include <stdatomic.h>

enum { MAX_REMEMBERED = 1 << 15, RECENT_SLOTS = 1 << 12, SLOT_ID_BITS = 24 };

#define SLOT_ID_MASK ((UINT64_C(1) << SLOT_ID_BITS) - 1)

struct signature_message {
    uint32_t id;
    struct library_signature signature;
};

_Thread_local struct library_call *library_calls_current;

static struct map ids; /* hash of the signature -> id; under the lock */
static uint32_t last_signature_id;
static _Atomic int64_t last_call_id;
static int64_t stored_call_id;

/* In front of `ids`, with no lock. A hash's low bits pick a slot, which has its high bits and id.
 */
static _Atomic uint64_t recent[RECENT_SLOTS];

static void store_signature(const void *body, struct session *session) {
    const struct signature_message *message = body;
    const struct library_signature *s = &message->signature;
    STORE_ROW(session, library_signature_row, .id = message->id, .library = s->library,
              .function = s->function, .data_type = s->data_type, .m = s->m, .n = s->n, .k = s->k,
              .batch = s->batch, .flops = s->flops, .bytes = s->bytes,
              .communicator = s->communicator[0] ? s->communicator : NULL, .ranks = s->ranks);
}

/* Under the lock. Returns 0 if there is no room. */
static uint32_t post_signature(const struct library_signature *signature) {
    int64_t quota_bytes = size_quota_bytes(QUOTA_SIGNATURES, SLOT_ID_MASK * QUOTA_BYTES_PER_ROW);
    if (last_signature_id >= quota_bytes / QUOTA_BYTES_PER_ROW) {
        notes_post("storage", "%s, some library calls are not stored.", size_quota_reason());
        return 0;
    }
    struct signature_message message = {last_signature_id + 1, *signature};
    return messages_send(store_signature, &message, sizeof message) ? ++last_signature_id : 0;
}

static uint32_t intern_signature(const struct library_signature *signature) {
    uint64_t hash = hash_bytes(0, signature, sizeof *signature);
    _Atomic uint64_t *slot = &recent[hash % RECENT_SLOTS];
    uint64_t held = *slot;
    if (held && (held & ~SLOT_ID_MASK) == (hash & ~SLOT_ID_MASK))
        return held & SLOT_ID_MASK;
    lock_acquire();
    if (map_count(&ids) >= MAX_REMEMBERED)
        map_remove(&ids, map_first(&ids));
    uint32_t *known = map_put(&ids, &hash, sizeof hash, sizeof *known, NULL);
    if (known && !*known)
        *known = post_signature(signature);
    uint32_t id = known ? *known : 0;
    lock_release();
    if (id)
        *slot = (hash & ~SLOT_ID_MASK) | id;
    return id;
}

int64_t library_calls_reserve_id(void) {
    return ++last_call_id;
}

struct library_link library_calls_link(void) {
    struct library_call *call = library_calls_current;
    if (call && !call->is_described) {
        call->is_described = true;
        struct library_signature signature = {.m = UNKNOWN,
                                              .n = UNKNOWN,
                                              .k = UNKNOWN,
                                              .batch = UNKNOWN,
                                              .flops = UNKNOWN,
                                              .bytes = UNKNOWN,
                                              .ranks = UNKNOWN};
        if (call->describe(call->arguments, &signature) &&
            (call->link.signature_id = intern_signature(&signature)))
            call->link.call_id = call->reserved_id ? call->reserved_id : ++last_call_id;
    }
    return call && call->link.call_id ? call->link : (struct library_link){0};
}

int64_t library_calls_store(struct library_link link, struct session *session) {
    if (link.call_id && link.call_id != stored_call_id)
        stored_call_id = STORE_ROW(session, library_invocation_row, .id = link.call_id,
                                   .signature_id = link.signature_id,
                                   .sequence = link.sequence ? (int64_t)link.sequence : UNKNOWN);
    return link.call_id;
}

void library_calls_forget_stored(void) {
    stored_call_id = 0;
}
