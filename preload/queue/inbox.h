/* A lock-free list on which any thread posts items, and from which one thread takes them all.
 *
 * An item holds a `struct inbox_link`, so posting allocates nothing. A zeroed inbox is empty. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct inbox_link {
    struct inbox_link *next;
};

struct inbox {
    struct inbox_link *_Atomic newest;
};

static inline void inbox_post(struct inbox *inbox, struct inbox_link *item) {
    struct inbox_link *newest = atomic_load_explicit(&inbox->newest, memory_order_relaxed);
    do
        item->next = newest;
    while (!atomic_compare_exchange_weak(&inbox->newest, &newest, item));
}

static inline bool inbox_is_empty(const struct inbox *inbox) {
    return !inbox->newest;
}

/* Empties the inbox. Returns its items, oldest first, followed by the list `rest`, or NULL. */
static inline struct inbox_link *inbox_take_all(struct inbox *inbox, struct inbox_link *rest) {
    struct inbox_link *item = inbox_is_empty(inbox) ? NULL : atomic_exchange(&inbox->newest, NULL);
    while (item) {
        struct inbox_link *older = item->next;
        item->next = rest;
        rest = item;
        item = older;
    }
    return rest;
}
