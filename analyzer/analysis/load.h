/* The two halves of `analysis_open`, and the checks on numbers that come from a file. */
#pragma once

#include "analyzer/analysis/analysis.h"

/* The session's own row, devices, activities, ranges and call sites. */
void load_catalog(struct analysis *analysis);

/* Operations, host calls and what derives from their order. */
void load_timeline(struct analysis *analysis);

/* Returns the number, which may be UNKNOWN. One that no run could give fails the session, as
 * damaged, and reads as 0. */
int64_t load_moment(struct analysis *analysis, int64_t moment_ns);

/* The same for a duration, size or count, which is added to `total` and must keep that in range. */
int64_t load_amount(struct analysis *analysis, int64_t amount, int64_t *total);
