/* Reads roll-ups: totals of operations that have no row of their own, because they were only
 * counted or were folded to save space. */
#pragma once

#include "analyzer/trace/trace.h"
#include "schema/distribution.h"

struct rollup {
    const struct activity *activity;
    struct interval interval; /* Of their calls. */
    int64_t calls, bytes, timed_bytes;
    struct distribution timed;
};

struct rollup_cursor {
    struct rollup rollup; /* Lasts until the next step. */

    const struct trace *trace; /* Private, like the rest. */
    sqlite3_stmt *row;
    int64_t total_calls, total_bytes, total_ns;
};

/* In order of start. One cursor at a time, and always to its end. */
struct rollup_cursor rollups_begin(const struct trace *trace);
bool rollups_next(struct rollup_cursor *cursor);
