/* The two halves of `analysis_open`, and the checked reading of what a file holds. */
#pragma once

#include "analyzer/trace/trace.h"

/* The session's own row, devices, activities, ranges and call sites. */
void load_catalog(struct analysis *analysis);

/* Operations, host calls and what derives from their order. */
void load_timeline(struct analysis *analysis);

/* Returns the number, which may be UNKNOWN. One that no run could give fails the session, as
 * damaged, and reads as 0. */
int64_t load_moment(struct analysis *analysis, int64_t moment_ns);

/* The same for a duration, size or count, which is added to `total` and must keep that in range. */
int64_t load_amount(struct analysis *analysis, int64_t amount, int64_t *total);

/* From a row that starts with a range's id, start and duration, which is added to `total_ns`.
 * NULL if any of them is not known. */
const struct range *load_range(struct analysis *analysis, sqlite3_stmt *row, int64_t *total_ns,
                               struct interval *open);

/* The text of a row of `names`, or NULL. */
const char *load_name(struct analysis *analysis, int64_t id);
