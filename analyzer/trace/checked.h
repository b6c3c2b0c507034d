/* Range checks for numbers read from a session file, which may be damaged or made by another tool.
 *
 * A number that no run could produce fails the session and reads as 0, so callers need no error
 * path and their sums cannot overflow. UNKNOWN passes through. */
#pragma once

#include "analyzer/trace/trace.h"

int64_t checked_moment(const struct trace *trace, int64_t moment_ns);

/* For a duration, size or count. It is added to `total`, which must stay in range too. */
int64_t checked_amount(const struct trace *trace, int64_t amount, int64_t *total);

/* Reads a row that starts with a range's id, start and duration, and adds that duration to
 * `total_ns`. Returns NULL if any of the three is unknown. */
const struct range *checked_range(const struct trace *trace, sqlite3_stmt *row, int64_t *total_ns,
                                  struct interval *open);
