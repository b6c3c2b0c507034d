/* How far the recorder is in its life in this process. Any thread may read the phase, and only
 * life/ changes it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

enum recorder_phase {
    PHASE_WAITING,   /* CUDA has not been started: there is no thread and no file. */
    PHASE_NO_DRIVER, /* The session is open, but cuInit has not succeeded. */
    PHASE_RUNNING,
    PHASE_EXITING,  /* The driver may be gone: ask it nothing until a program's call succeeds. */
    PHASE_DISABLED, /* A forked child, a setuid program, no place to write, or the very end. */
};

extern _Atomic enum recorder_phase phase_current;

static inline enum recorder_phase phase_get(void) {
    return phase_current;
}

static inline bool phase_is_disabled(void) {
    return phase_get() == PHASE_DISABLED;
}

/* False if the phase was not `from`. Of racing threads, exactly one gets true. */
bool phase_advance(enum recorder_phase from, enum recorder_phase to);

/* False if the recorder was disabled already. */
bool phase_disable(void);
