/* Has PyTorch report each operator and node as it opens and closes. That gives work its operator
 * and shapes, and a backward node the Python stack that made it.
 *
 * This costs every operator something, so it is switched on only while calls get rows or a graph is
 * captured. An operator that was open at the switch goes unseen, so those that may be inside it are
 * doubted, and their work is left to the analyzer, which finds operators in native stacks. Any of
 * the program's threads, but never under our lock. */
#pragma once

#include "preload/call/graph/origins.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum observer_state {
    OBSERVER_UNUSED, /* For now or for good. */
    OBSERVER_OFF,
    OBSERVER_ON,
};

/* For the inline functions. */
extern _Atomic enum observer_state observer_state;
extern _Atomic uint32_t observer_switches;
void observer_switch(bool on);

/* Starts to observe, if PyTorch has been loaded since the last time. Call it as CUDA starts, which
 * Python does outside any operator, and later whenever new code shows itself. */
void observer_look_for_pytorch(bool is_cuda_starting);

static inline bool observer_is_wanted(bool is_in_window) {
    return is_in_window || origins_need_operators();
}

/* At each operation, and at a range that opens the gate, given whether calls get rows now. */
static inline void observer_follow_gate(bool is_in_window) {
    bool on = observer_is_wanted(is_in_window);
    if (atomic_load_explicit(&observer_state, memory_order_relaxed) ==
        (on ? OBSERVER_OFF : OBSERVER_ON))
        observer_switch(on);
}

/* Whether it is off, and may stay so for as long as calls get no rows. */
static inline bool observer_is_at_rest(void) {
    return atomic_load_explicit(&observer_state, memory_order_relaxed) != OBSERVER_ON &&
           !observer_is_wanted(false);
}

static inline bool observer_is_used(void) {
    return observer_state != OBSERVER_UNUSED;
}

/* What a thread noted under another generation is out of date. It is 0 until the observer is used.
 */
static inline uint32_t observer_generation(void) {
    return atomic_load_explicit(&observer_switches, memory_order_relaxed);
}

/* The backward pass that the calling thread works on; -1 if there is none, or it is not known. */
int observer_current_pass(void);
