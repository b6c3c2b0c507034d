/* Lock-free stacks of indices into a fixed array, for any number of threads. Index 0 is "none".
 *
 * Stacks over one array share its `links`. The last index freed is the first reused, so only as
 * much of the array is ever touched as was in use at once. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct freelist {
    _Atomic uint64_t
        head; /* Low 32 bits: the top index. High 32: a count of changes, against ABA. */
};

static inline uint64_t freelist_successor(uint64_t head, uint32_t top) {
    return ((head >> 32) + 1) << 32 | top;
}

static inline void freelist_push(struct freelist *list, _Atomic uint32_t *links, uint32_t index) {
    uint64_t head = atomic_load_explicit(&list->head, memory_order_relaxed);
    do
        atomic_store_explicit(&links[index], (uint32_t)head, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&list->head, &head, freelist_successor(head, index)));
}

static inline uint32_t freelist_pop(struct freelist *list, _Atomic uint32_t *links) {
    uint64_t head = list->head;
    while ((uint32_t)head &&
           !atomic_compare_exchange_weak(&list->head, &head,
                                         freelist_successor(head, links[(uint32_t)head])))
        ;
    return (uint32_t)head;
}

/* What a pop would give now. */
static inline uint32_t freelist_peek(const struct freelist *list) {
    return (uint32_t)atomic_load_explicit(&list->head, memory_order_relaxed);
}

/* Pops, or else takes an index under `limit` that was never used. `used` counts those. */
static inline uint32_t freelist_take(struct freelist *list, _Atomic uint32_t *links,
                                     _Atomic uint32_t *used, uint32_t limit) {
    uint32_t index = freelist_pop(list, links);
    if (index || *used + 1 >= limit)
        return index;
    index = ++*used;
    return index < limit ? index : 0;
}
