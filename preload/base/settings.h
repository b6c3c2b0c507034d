/* The settings that are in force in this process. Any thread.
 *
 * They are read from the environment when they are first needed, and not when the library loads, so
 * a program can still set them before its first CUDA call. After that they never change. */
#pragma once

#include "schema/settings.h"

#include <stdatomic.h>
#include <stddef.h>

/* For `settings_get`. */
extern const struct settings *_Atomic settings_in_force;
const struct settings *settings_load(void);

static inline const struct settings *settings_get(void) {
    const struct settings *settings = settings_in_force;
    return settings ? settings : settings_load();
}

/* What was wrong with a variable that was replaced by its default, or NULL. */
const char *settings_problem(void);

/* Whether timing is sampled only because CUDA_DEVICE_MAX_CONNECTIONS is 1. */
bool settings_forced_sampling(void);
