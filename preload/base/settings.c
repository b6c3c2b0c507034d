#include "preload/base/settings.h"

#include "preload/base/hot.h"
#include "preload/base/warnings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

HOT_DATA const struct settings *_Atomic settings_in_force;

static HOT_DATA struct settings settings;
static struct error problem;
static bool is_valid, forced_sampling;

/* Some programs overwrite their environment to change their title in `ps`. */
static const char *copy_text(const char *text) {
    const char *copy = text ? strdup(text) : NULL;
    return copy ? copy : text;
}

static void read_environment(void) {
    is_valid = settings_read(&settings, &problem);
    settings.output = copy_text(settings.output);
    settings.range = copy_text(settings.range);
    settings.tags = copy_text(settings.tags);
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    forced_sampling = !settings.timing_chosen && connections && strtol(connections, NULL, 10) == 1;
    if (forced_sampling)
        settings.timing = TIMING_SAMPLED;
    if (!is_valid)
        warnings_post(WARNING_SETTING, "%s; using the default", problem.message);
    settings_in_force = &settings;
}

const struct settings *settings_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return &settings;
}

const char *settings_problem(void) {
    settings_load();
    return is_valid ? NULL : problem.message;
}

bool settings_forced_sampling(void) {
    settings_load();
    return forced_sampling;
}
