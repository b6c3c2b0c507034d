/* Stores a session's computed tables in its file. */
#pragma once

#include "analyzer/analysis/inputs.h"

/* Replaces all that was stored before, or changes nothing. */
bool stored_analysis_write(struct inputs *inputs, size_t index, const struct filter *filter,
                           struct error *error);
