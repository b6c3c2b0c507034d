/* The recorder's life in a process: from loading, through CUDA's start and any fork, to exit. */
#pragma once

#include "schema/settings.h"

#include <stdatomic.h>

enum recorder_phase {
    PHASE_WAITING, /* CUDA has not been started: no thread, no file. */
    PHASE_FAILED,  /* cuInit failed, and that is being written. */
    PHASE_RUNNING,
    PHASE_EXITING,  /* The driver may be gone: ask it nothing until a program's call succeeds. */
    PHASE_DISABLED, /* A forked child, a setuid program, no place to write, or the very end. */
};

extern _Atomic enum recorder_phase recorder_phase;

static inline bool recorder_is_disabled(void) {
    return recorder_phase == PHASE_DISABLED;
}

/* Read from the environment at the first call. */
const struct settings *recorder_settings(void);

/* After cuInit, or any call that shows it to have run. Opens the session the first time. */
void recorder_start(bool driver_works);

/* Exit handlers run last first, so this puts ours ahead of those that a library has just added. */
void recorder_precede_exit_handlers(void);

/* Guards what threads share and seldom change. A repeated launch never takes it. Under it, call
 * neither the driver nor the loader. */
void recorder_lock(void);
void recorder_unlock(void);
