/* Recognises a stack that the thread has had before, without unwinding it. Only one thread may use
 * a memo, and a zeroed one is empty.
 *
 * After an unwind, the memo notes which words of the thread's stack memory hold the return
 * addresses. If a later call has the same frame address and those words are unchanged, it has the
 * same stack. A stale copy of an address cannot be told from the live one, so every copy must be
 * unchanged. */
#pragma once

#include "support/map.h"

#include <stdint.h>

struct stack_memo {
    struct map variants; /* frame address -> the stacks seen at that depth, latest first */
    uint32_t count, generation;
};

/* `frame` is the caller's frame address. The id is 0 for a stack that is not remembered, as all are
 * once `generation` has changed. */
uint32_t stack_memo_find(struct stack_memo *memo, const void *frame, uint32_t generation);

/* `addresses` are the return addresses above `frame`, innermost first. */
void stack_memo_add(struct stack_memo *memo, const void *frame, void *const *addresses, int count,
                    uint32_t id);
