/* Numbers stacks of all kinds in one series, so that each is stored once, and holds their rows to a
 * share of the file. Any thread, but never under our lock. */
#pragma once

#include "preload/base/cache.h"

enum stack_kind { STACK_NATIVE, STACK_PYTHON, STACK_COMBINED };

struct stack_entry {
    enum stack_kind kind;
    uint64_t hash;     /* Of what it says. */
    size_t size_bytes; /* In the file. */
    /* Under the lock, if it is new: posts its rows. False if the writer is too far behind. */
    bool (*post)(uint32_t id, const void *data);
    const void *data;
};

/* The ids that one thread has had. Only that thread may use it, and a zeroed one is empty. */
struct stack_id_cache {
    struct answer_cache answers;
    bool may_fit_later; /* The last one got 0 only because the writer was behind. */
};

/* 0 if the stack could not be stored. */
uint32_t stack_ids_intern(const struct stack_entry *entry);

/* The same, but it takes no lock for a stack that the cache has had. */
uint32_t stack_ids_get(struct stack_id_cache *cache, const struct stack_entry *entry);
