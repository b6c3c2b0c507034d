/* Shows the writer which call a thread is inside, so that one that never returns is in the session.
 *
 * The thread itself sets and clears it, and the writer reads it, without a lock. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one shows no call. */
struct call_in_progress {
    _Atomic uint32_t entry_plus_one, stack_id, range_id;
    _Atomic int64_t start_ns;
};

struct shown_call {
    uint32_t entry; /* An index into ENTRY_POINTS. */
    uint32_t stack_id, range_id;
    int64_t start_ns;
};

static inline void call_in_progress_set(struct call_in_progress *slot, struct shown_call call) {
    atomic_store_explicit(&slot->start_ns, call.start_ns, memory_order_relaxed);
    atomic_store_explicit(&slot->stack_id, call.stack_id, memory_order_relaxed);
    atomic_store_explicit(&slot->range_id, call.range_id, memory_order_relaxed);
    atomic_store_explicit(&slot->entry_plus_one, call.entry + 1, memory_order_release);
}

static inline void call_in_progress_clear(struct call_in_progress *slot) {
    atomic_store_explicit(&slot->entry_plus_one, 0, memory_order_relaxed);
}

static inline bool call_in_progress_is_set(const struct call_in_progress *slot) {
    return atomic_load_explicit(&slot->entry_plus_one, memory_order_relaxed) != 0;
}

/* False unless the thread is inside a call that began before `before_ns`. */
static inline bool call_in_progress_read(const struct call_in_progress *slot, int64_t before_ns,
                                         struct shown_call *call) {
    uint32_t entry_plus_one = slot->entry_plus_one;
    call->entry = entry_plus_one - 1;
    call->stack_id = slot->stack_id;
    call->range_id = slot->range_id;
    /* Read last: if the thread has begun another call meanwhile, that one is too new. */
    call->start_ns = slot->start_ns;
    return entry_plus_one && call->start_ns < before_ns;
}
