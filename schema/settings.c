#include "schema/settings.h"

#include "support/macros.h"
#include "support/quantity.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LEAST_MAX_SIZE_BYTES = 4000000 };

static const char *const MODE_NAMES[] = {"all", "sampled", "off"};

const char *timing_mode_name(enum timing_mode mode) {
    return MODE_NAMES[mode];
}

bool timing_mode_parse(const char *text, enum timing_mode *mode) {
    for (size_t i = 0; text && i < COUNT_OF(MODE_NAMES); i++) {
        if (strcmp(text, MODE_NAMES[i]) == 0) {
            *mode = (enum timing_mode)i;
            return true;
        }
    }
    return false;
}

bool settings_next_tag(const char **list, char *pair, const char **value) {
    const char *at = *list;
    char *end = pair;
    *value = NULL;
    for (; *at && *at != ','; at++) {
        if (*at == '=' && !*value) {
            *end++ = '\0';
            *value = end;
            continue;
        }
        at += at[0] == '\\' && at[1];
        *end++ = *at;
    }
    *end = '\0';
    if (!*value || !*pair)
        return false;
    *list = at + (*at == ',');
    return true;
}

static bool read_switch(const char *text, bool *on, struct error *error) {
    static const char *const WORDS[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (strcasecmp(text, WORDS[i]) == 0) {
            *on = i % 2;
            return true;
        }
    }
    return error_set(error, "'%s' is not 1 or 0", text);
}

#define READER(field)                                                                              \
    static bool read_##field(const char *text, struct settings *settings,                          \
                             __attribute__((unused)) struct error *error)

READER(output) {
    settings->output = text;
    return true;
}

READER(timing) {
    if (!timing_mode_parse(text, &settings->timing))
        return error_set(error, "'%s' is not all, sampled or off", text);
    settings->timing_chosen = true;
    return true;
}

READER(budget) {
    double share = 0;
    if (!quantity_share(text, &share, error))
        return false;
    if (share <= 0 || share > 1)
        return error_set(error, "'%s' is not above 0%% and at most 100%%", text);
    settings->budget = share;
    return true;
}

READER(max_size) {
    int64_t size_bytes = 0;
    if (!quantity_size_bytes(text, &size_bytes, error))
        return false;
    if (size_bytes < LEAST_MAX_SIZE_BYTES)
        return error_set(error, "'%s' is under the least size, 4MB", text);
    settings->max_size_bytes = size_bytes;
    return true;
}

READER(min_free) {
    return quantity_size_bytes(text, &settings->min_free_bytes, error);
}

READER(share) {
    return read_switch(text, &settings->share, error);
}

READER(delay) {
    return quantity_duration_ns(text, &settings->delay_ns, error);
}

READER(duration) {
    return quantity_duration_ns(text, &settings->duration_ns, error);
}

READER(profiler_api) {
    return read_switch(text, &settings->profiler_api, error);
}

READER(range) {
    settings->range = text;
    return true;
}

READER(tags) {
    settings->tags = text;
    char *pair = malloc(strlen(text) + 1);
    for (const char *value = NULL; pair && settings_next_tag(&text, pair, &value);)
        ;
    free(pair);
    return !*text || error_set(error, "'%.*s' is not KEY=VALUE", (int)strcspn(text, ","), text);
}

READER(no_stacks) {
    return read_switch(text, &settings->no_stacks, error);
}

READER(no_python) {
    return read_switch(text, &settings->no_python, error);
}

READER(no_code) {
    return read_switch(text, &settings->no_code, error);
}

/* The range is read before this. */
READER(no_nvtx) {
    if (!read_switch(text, &settings->no_nvtx, error))
        return false;
    if (!settings->no_nvtx || !settings->range)
        return true;
    settings->no_nvtx = false;
    return error_set(error, "--range needs NVTX, so choose one of the two");
}

READER(exit_wait) {
    return quantity_duration_ns(text, &settings->exit_wait_ns, error);
}

bool settings_read(struct settings *settings, struct error *error) {
    static const struct {
        const char *option, *variable;
        bool (*read)(const char *, struct settings *, struct error *);
    } READERS[] = {
#define ROW(field, option, variable, value, help) {option, variable, read_##field},
        EACH_SETTING(ROW)};
    *settings = (struct settings){.output = SETTINGS_DEFAULT_OUTPUT,
                                  .budget = 0.01,
                                  .min_free_bytes = -1,
                                  .exit_wait_ns = 2 * NS_PER_S,
                                  .tags = ""};
    const char *filters = getenv(SETTINGS_FILTERS_VARIABLE);
    settings->tried_filters = filters ? (int)strtol(filters, NULL, 10) : 0;
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(READERS); i++) {
        const char *text = getenv(READERS[i].variable);
        struct error cause;
        if (text && *text && !READERS[i].read(text, settings, &cause) && ok)
            ok = error_set(error, "--%s (%s): %s", READERS[i].option, READERS[i].variable,
                           cause.message);
    }
    return ok;
}
