#include "preload/origin/stack_memo.h"

#include "preload/base/loader.h"
#include "support/macros.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_STACKS = 2048,
    MAX_AT_ONE_DEPTH = 32,
    MAX_SLOTS = 192,
    MAX_SCANNED_WORDS = 1 << 14,
    MARGIN_WORDS = 512, /* The outermost address may first be found in a stale slot. */
    FILTER_SIZE = 1024,
};

struct stack_slot {
    uintptr_t index, value;
};

struct known_stack {
    struct known_stack *next;
    uint32_t id, count;
    struct stack_slot slots[];
};

/* How many words lie between the frame and the end of the thread's stack. It is 0 if the frame is
 * elsewhere, as in a coroutine. */
static size_t words_above(const void *frame) {
    static _Thread_local uintptr_t bottom, top;
    pthread_attr_t attributes;
    if (!top) {
        void *start = NULL;
        size_t size = 1;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &start, &size);
            pthread_attr_destroy(&attributes);
        }
        bottom = (uintptr_t)start;
        top = bottom + size;
    }
    uintptr_t at = (uintptr_t)frame;
    return at >= bottom && at < top ? (top - at) / sizeof at : 0;
}

static void free_from(struct stack_memo *memo, struct known_stack **link) {
    while (*link) {
        struct known_stack *variant = *link;
        *link = variant->next;
        free(variant);
        memo->count--;
    }
}

static void clear(struct stack_memo *memo) {
    MAP_EACH (struct known_stack *, first, &memo->variants)
        free_from(memo, first);
    map_clear(&memo->variants);
}

static UNINSTRUMENTED bool matches(const struct known_stack *variant, const uintptr_t *words,
                                   size_t word_count) {
    for (const struct stack_slot *slot = variant->slots; slot < variant->slots + variant->count;
         slot++)
        if (slot->index >= word_count || words[slot->index] != slot->value)
            return false;
    return true;
}

uint32_t stack_memo_find(struct stack_memo *memo, const void *frame, uint32_t generation) {
    if (memo->generation != generation)
        clear(memo);
    memo->generation = generation;
    struct known_stack **link = map_get(&memo->variants, &frame, sizeof frame);
    size_t word_count = link ? words_above(frame) : 0;
    for (int tried = 0; link && *link; link = &(*link)->next) {
        if (matches(*link, frame, word_count))
            return (*link)->id;
        if (++tried == MAX_AT_ONE_DEPTH)
            free_from(memo, &(*link)->next);
    }
    return 0;
}

/* Returns how many slots it found, or 0 unless all the addresses are there, in order. */
static UNINSTRUMENTED uint32_t find_slots(const uintptr_t *words, size_t word_count,
                                          void *const *addresses, int count,
                                          struct stack_slot *slots) {
    bool may_be_address[FILTER_SIZE] = {0};
    for (int i = 0; i < count; i++)
        may_be_address[(uintptr_t)addresses[i] % FILTER_SIZE] = true;
    uint32_t found = 0;
    int in_order = 0;
    for (size_t index = 0; index < word_count; index++) {
        uintptr_t word = words[index];
        int i = may_be_address[word % FILTER_SIZE] ? 0 : count;
        while (i < count && (uintptr_t)addresses[i] != word)
            i++;
        if (i == count)
            continue;
        if (found == MAX_SLOTS)
            return 0;
        slots[found++] = (struct stack_slot){index, word};
        if (in_order < count && (uintptr_t)addresses[in_order] == word && ++in_order == count)
            word_count = MIN(word_count, index + MARGIN_WORDS);
    }
    return in_order == count ? found : 0;
}

void stack_memo_add(struct stack_memo *memo, const void *frame, void *const *addresses, int count,
                    uint32_t id) {
    struct stack_slot slots[MAX_SLOTS];
    size_t word_count = words_above(frame);
    uint32_t found = find_slots(frame, MIN(word_count, MAX_SCANNED_WORDS), addresses, count, slots);
    if (memo->count >= MAX_STACKS)
        clear(memo);
    struct known_stack **first =
        found ? map_put(&memo->variants, &frame, sizeof frame, sizeof *first, NULL) : NULL;
    struct known_stack *variant = first ? malloc(sizeof *variant + found * sizeof *slots) : NULL;
    if (!variant)
        return;
    *variant = (struct known_stack){*first, id, found};
    memcpy(variant->slots, slots, found * sizeof *slots);
    *first = variant;
    memo->count++;
}
