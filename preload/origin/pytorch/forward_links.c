#include "preload/origin/pytorch/forward_links.h"

#include "support/hash.h"

#include <stdatomic.h>

enum { LINK_COUNT = 1 << 17 };

/* The high half of a link tells its node from others with that place, and the low is the stack. */
static _Atomic uint64_t links[LINK_COUNT];

/* One thread's nodes lie side by side, so that they share cache lines and do not displace each
 * other. */
static _Atomic uint64_t *place_of(uint64_t thread, uint64_t sequence, uint32_t *mark) {
    uint64_t hash = hash_bytes(0, &thread, sizeof thread);
    *mark = (uint32_t)((hash >> 32) + sequence / LINK_COUNT);
    return &links[(hash + sequence) % LINK_COUNT];
}

void forward_links_add(uint64_t thread, int64_t sequence, uint32_t stack_id) {
    uint32_t mark = 0;
    _Atomic uint64_t *link = place_of(thread, (uint64_t)sequence, &mark);
    atomic_store_explicit(link, (uint64_t)mark << 32 | stack_id, memory_order_relaxed);
}

uint32_t forward_links_find(uint64_t thread, int64_t sequence) {
    uint32_t mark = 0;
    uint64_t link =
        atomic_load_explicit(place_of(thread, (uint64_t)sequence, &mark), memory_order_relaxed);
    return sequence >= 0 && link >> 32 == mark ? (uint32_t)link : 0;
}
