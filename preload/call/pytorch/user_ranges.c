#include "preload/call/pytorch/user_ranges.h"

#include "preload/base/phase.h"
#include "preload/call/annotations.h"
#include "preload/call/pytorch/pytorch_thread.h"
#include "preload/call/threads.h"
#include "preload/origin/pytorch/user_records.h"
#include "support/hash.h"

#include <sched.h>

enum { MAX_STRAYS = 256 };

/* The latest records that were ended by a thread that had not opened them, as when a generator or a
 * future changes threads. A thread looks here before it opens a range, so it cannot mistake a new
 * record for an old one at the same address. */
static _Atomic uintptr_t strays[MAX_STRAYS];
static _Atomic uint32_t stray_count;
static atomic_flag is_adding_stray = ATOMIC_FLAG_INIT;

static void add_stray(uintptr_t key) {
    while (atomic_flag_test_and_set(&is_adding_stray))
        sched_yield();
    strays[stray_count % MAX_STRAYS] = key;
    stray_count++;
    atomic_flag_clear(&is_adding_stray);
}

void user_ranges_catch_up(struct program_thread *thread) {
    struct pytorch_thread *own = thread->pytorch;
    uint32_t count = stray_count;
    if (!own || own->strays_seen == count)
        return;
    for (uint32_t i = count - MIN(count - own->strays_seen, MAX_STRAYS); i != count; i++)
        annotations_pop_keyed(thread, strays[i % MAX_STRAYS]);
    own->strays_seen = count;
}

static uint64_t hash_of(const char *name) {
    return hash_bytes(0, name, strnlen(name, RANGE_NAME_SIZE - 1)) | 1;
}

static struct program_thread *thread_for(const struct pytorch_record *record) {
    if (phase_is_disabled() || pytorch_is_async(record))
        return NULL;
    struct program_thread *thread = threads_current();
    return thread && pytorch_thread_get(thread) ? thread : NULL;
}

static void on_start(const struct pytorch_record *record) {
    struct program_thread *thread = thread_for(record);
    if (!thread)
        return;
    const char *name = pytorch.name(record);
    user_ranges_catch_up(thread);
    annotations_push_keyed(thread, (uintptr_t)record, name);
    thread->pytorch->last_range_hash = hash_of(name);
}

static void on_end(const struct pytorch_record *record) {
    struct program_thread *thread = thread_for(record);
    if (!thread)
        return;
    thread->pytorch->last_range_hash = 0;
    if (!annotations_pop_keyed(thread, (uintptr_t)record))
        add_stray((uintptr_t)record);
}

PYTORCH_START_FUNCTION(user_ranges_start_entry, on_start);

uint64_t user_ranges_observe(void) {
    struct pytorch_observer observer = {
        .start = (void (*)(void))user_ranges_start_entry, .end = on_end, .scopes = 1 << SCOPE_USER};
    return user_records_observe(observer) ? 0 : pytorch_observe(observer);
}

bool user_ranges_claim_latest(struct program_thread *thread, const char *name) {
    struct pytorch_thread *own = thread->pytorch;
    bool is_latest = own && own->last_range_hash && own->last_range_hash == hash_of(name);
    if (is_latest)
        own->last_range_hash = 0;
    return is_latest;
}
