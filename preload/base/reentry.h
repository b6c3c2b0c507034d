/* Tells a program's own driver call from one that is made on its behalf while we forward it.
 *
 * Another interposer, or a driver that forwards to a second library as on WSL2, may answer one call
 * by making another, which reaches our wrappers again. Only the first is the program's. So a driver
 * wrapper holds this guard, and one that finds it held only forwards.
 *
 * Nesting is a different matter. The kernels that a library function launches are the program's own
 * work, so a wrapper around such a function must not hold the guard. See call/call.h.
 *
 * Each thread has its own guard. */
#pragma once

#include <stdbool.h>

extern _Thread_local bool reentry_is_held;

/* False if this thread holds the guard already. Otherwise `reentry_release` must follow. */
static inline bool reentry_acquire(void) {
    if (reentry_is_held)
        return false;
    reentry_is_held = true;
    return true;
}

static inline void reentry_release(void) {
    reentry_is_held = false;
}
