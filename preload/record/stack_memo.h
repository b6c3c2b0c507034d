/* Recognises a stack that the thread has had before, without unwinding it.
 *
 * At the same depth, the same return addresses in the same slots are the same stack. Which slots
 * are the real ones is not known, so every slot that held one of the addresses must hold it still.
 */
#pragma once

#include "support/map.h"

#include <stdint.h>

struct stack_memo {
    struct map variants; /* frame address -> the stacks seen at that depth, latest first */
    uint32_t count, generation;
};

/* `frame` is the caller's frame address. The id is 0 for a stack that is not remembered, as all are
 * once `generation` has changed. */
uint32_t stack_memo_recall(struct stack_memo *memo, const void *frame, uint32_t generation);

/* `addresses` are the return addresses above `frame`, innermost first. */
void stack_memo_add(struct stack_memo *memo, const void *frame, void *const *addresses, int count,
                    uint32_t id);
