/* Repairs what profilers write but JSON forbids, in place, so that byte positions stay true. It
 * also measures tokens, which yajl would buffer without limit. A zeroed filter is at the start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct json_filter {
    bool in_string;
    size_t token_size; /* Of the string or number that was open where the filter stopped. */
};

/* Returns how many bytes are ready; offer the rest again with more. It stops early once a token is
 * over JSON_MOST_STRING_BYTES. A NUL must follow the bytes. */
size_t json_filter_apply(struct json_filter *filter, char *bytes, size_t size, bool ended);
