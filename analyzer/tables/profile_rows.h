/* What the tables with a row for each kernel, launch shape and access pattern share. */
#pragma once

#include "analyzer/tables/definition.h"
#include "analyzer/text/words.h"

#define PROFILE_COLUMNS(heading)                                                                   \
    SESSION_COLUMN, {"kernel_name", COLUMN_NAME, heading, "The demangled name"},                   \
        {"device", COLUMN_INTEGER, NULL, "The device's ordinal"},                                  \
        {"grid", COLUMN_TEXT, NULL, "Such as `64x64`"},                                            \
        {"block", COLUMN_TEXT, NULL, "Such as `32x8`"}, {                                          \
        "pattern", COLUMN_INTEGER, NULL, "Tells apart the access patterns of one shape, from 1"    \
    }

#define PROFILE_VALUES(profile)                                                                    \
    value_text((profile)->activity->name), value_integer((profile)->activity->device->number),     \
        value_text(words_extent((profile)->activity->shape.grid).text),                            \
        value_text(words_extent((profile)->activity->shape.block).text),                           \
        value_integer((profile)->number)

/* Calls `add` for each profile that has an estimate or counters. */
static inline void profile_rows_add(struct analysis *analysis, struct table *table,
                                    void (*add)(const struct kernel_profile *profile,
                                                struct table *table)) {
    if (!profiles_have_sources(analysis_trace(analysis)))
        return;
    const struct kernel_profiles *profiles = analysis_kernel_profiles(analysis);
    ARRAY_EACH (profile, profiles->all)
        if ((*profile)->estimate || (*profile)->measured)
            add(*profile, table);
}
