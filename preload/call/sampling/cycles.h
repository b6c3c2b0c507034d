/* Finds how long the program's loops take to come round, so that a window can hold whole steps.
 *
 * A cycle shows as a kernel, or a kind of call, that stays away for about as long twice running.
 * A program has several: its layers, its step, and work that it does every so many steps.
 *
 * This is arithmetic only. It reads no clock, and its caller owns the state. */
#pragma once

#include "support/macros.h"

#include <stdatomic.h>

/* Any window holds a few cycles that are shorter than this. The coarse clock could not tell them.
 */
enum { CYCLE_SHORTEST_MS = 6 };

enum { CYCLE_SLOT_BITS = 9, CYCLE_CLASSES = 64 };

/* When one thread last made each call. Only that thread may use it. A zeroed one is empty.
 * Calls that share a slot count as one, which can only hide a cycle that other calls show too. */
struct cycle_watch {
    struct cycle_slot {
        uint32_t seen_ms, absence_ms;
    } slots[1 << CYCLE_SLOT_BITS];
};

/* The cycles of all threads, four classes of length to an octave. Any thread. Starts as zeros. */
struct cycles {
    struct seen_cycle {
        _Atomic int64_t length_ns, seen_ns;
    } classes[CYCLE_CLASSES];
};

/* For `cycles_note_call`. */
void cycles_note_return(struct cycles *cycles, struct cycle_slot *slot, uint32_t absence_ms,
                        int64_t now_ns);

static inline uint64_t cycles_identity(const void *kernel, uint16_t entry) {
    return (uintptr_t)kernel + entry;
}

/* `what` is any number that is the same whenever the call is. */
static inline struct cycle_slot *cycles_slot(struct cycle_watch *watch, uint64_t what) {
    return &watch->slots[what * UINT64_C(0x9E3779B97F4A7C15) >> (64 - CYCLE_SLOT_BITS)];
}

static inline void cycles_note_call(struct cycles *cycles, struct cycle_watch *watch, uint64_t what,
                                    int64_t now_ns) {
    struct cycle_slot *slot = cycles_slot(watch, what);
    uint32_t now_ms = (uint32_t)(now_ns / NS_PER_MS), absence_ms = now_ms - slot->seen_ms;
    if (slot->seen_ms && absence_ms >= CYCLE_SHORTEST_MS)
        cycles_note_return(cycles, slot, absence_ms, now_ns);
    slot->seen_ms = now_ms;
}

/* The longest cycle, of at most `limit_ns`, that is still going round; or 0. */
int64_t cycles_longest(const struct cycles *cycles, double limit_ns, int64_t now_ns);
