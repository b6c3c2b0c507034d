#include "preload/call/sampling/cycles.h"

#include "preload/base/hot.h"

enum {
    CLOCK_ERROR_MS = 4,
    CLASS_BITS = 2,    /* Within an octave. */
    MISSED_ROUNDS = 8, /* Steps of uneven length do not show every time. */
};

static int class_of(uint64_t length_ms) {
    int shift = 63 - __builtin_clzll(length_ms) - CLASS_BITS;
    return (shift << CLASS_BITS) + (int)(length_ms >> shift) - CYCLE_SHORTEST_MS;
}

HOT_CODE void cycles_note_return(struct cycles *cycles, struct cycle_slot *slot,
                                 uint32_t absence_ms, int64_t now_ns) {
    int64_t shorter_ms = MIN(absence_ms, slot->absence_ms);
    int64_t longer_ms = MAX(absence_ms, slot->absence_ms);
    slot->absence_ms = absence_ms;
    if (!shorter_ms || longer_ms > shorter_ms + shorter_ms / 2 + CLOCK_ERROR_MS)
        return;
    int64_t length_ms = (shorter_ms + longer_ms) / 2;
    int index = class_of((uint64_t)length_ms);
    if (index >= CYCLE_CLASSES)
        return;
    struct seen_cycle *cycle = &cycles->classes[index];
    atomic_store_explicit(&cycle->length_ns, length_ms * NS_PER_MS, memory_order_relaxed);
    atomic_store_explicit(&cycle->seen_ns, now_ns, memory_order_relaxed);
}

int64_t cycles_longest(const struct cycles *cycles, double limit_ns, int64_t now_ns) {
    for (int index = CYCLE_CLASSES - 1; index >= 0; index--) {
        const struct seen_cycle *cycle = &cycles->classes[index];
        int64_t length_ns = cycle->length_ns;
        if (length_ns && (double)length_ns <= limit_ns &&
            now_ns - cycle->seen_ns < MISSED_ROUNDS * length_ns + NS_PER_S)
            return length_ns;
    }
    return 0;
}
