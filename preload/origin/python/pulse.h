/* Shows the sampler of stalls when one of the program's threads last made a call, and where its
 * Python frames are. Only that thread changes it, without a lock. A zeroed one is ready. */
#pragma once

#include "preload/base/clock.h"
#include "preload/origin/python/python_stacks.h"

enum pulse_flag {
    PULSE_IN_CALL = 1,
    PULSE_HAS_LAUNCHED = 2,
    PULSE_IS_BACKWARD = 4, /* It is one of PyTorch's backward threads. */
    /* Of its last call: */
    PULSE_IS_COUNTED = 8,
    PULSE_IN_WINDOW = 16,
    PULSE_ONE_CALL = 32, /* The bits from here on count its calls. */
};

struct thread_pulse {
    _Atomic uint32_t beat;
    _Atomic int64_t left_ns; /* When its last call returned, perhaps by the coarse clock. */
    _Atomic uintptr_t state;
    _Atomic pthread_t handle;
};

static inline void pulse_enter_call(struct thread_pulse *pulse) {
    uint32_t beat = atomic_load_explicit(&pulse->beat, memory_order_relaxed);
    atomic_store_explicit(&pulse->beat, (beat + PULSE_ONE_CALL) | PULSE_IN_CALL,
                          memory_order_relaxed);
}

/* `left_ns` is 0 if the call read no clock. */
static inline void pulse_leave_call(struct thread_pulse *pulse, uint32_t flags, int64_t left_ns) {
    uint32_t beat = atomic_load_explicit(&pulse->beat, memory_order_relaxed);
    if (left_ns || !atomic_load_explicit(&pulse->state, memory_order_relaxed)) {
        struct python_thread own = python_stacks_own_thread();
        atomic_store_explicit(&pulse->state, own.state, memory_order_relaxed);
        atomic_store_explicit(&pulse->handle, own.handle, memory_order_relaxed);
    }
    atomic_store_explicit(&pulse->left_ns, left_ns ? left_ns : clock_coarse_now_ns(),
                          memory_order_relaxed);
    beat &= ~(uint32_t)(PULSE_ONE_CALL - 1 - PULSE_HAS_LAUNCHED);
    atomic_store_explicit(&pulse->beat, beat | flags, memory_order_release);
}

/* When a backward thread last worked still matters. */
static inline void pulse_end_thread(struct thread_pulse *pulse) {
    pulse->beat = (pulse->beat + PULSE_ONE_CALL) & ~(uint32_t)(PULSE_IN_CALL | PULSE_HAS_LAUNCHED);
    pulse->state = 0;
}

/* Any thread. For `stacks_read_python`. */
static inline struct python_thread pulse_python_thread(const struct thread_pulse *pulse) {
    return (struct python_thread){pulse->state, pulse->handle};
}
