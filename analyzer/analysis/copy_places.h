/* How copies are sorted by size and place, for the rules on them and the table that shows their
 * evidence. */
#pragma once

#include "analyzer/trace/trace.h"

static inline bool copy_has_size(const struct operation *op) {
    return op->site->activity->kind == OPERATION_COPY && op->bytes != UNKNOWN;
}

static inline bool copy_is_large(const struct operation *copy) {
    return copy->bytes >= SMALL_COPY_BYTES;
}

/* Its source line or range, or else its name. */
static inline const char *copy_place(const struct operation *copy) {
    const char *location = caller_location(copy->site->caller, copy->site->range);
    return location ? location : copy->site->activity->name;
}
