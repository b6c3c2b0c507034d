/* A device's busy time, from operations that arrive roughly in order, in bounded memory. Intervals
 * before a moving frontier are summed and dropped. */
#pragma once

#include "analyzer/trace/intervals.h"

/* A zeroed one is empty. */
struct busy {
    int64_t counted_ns; /* Of the time before the frontier. */
    int64_t late_count; /* Operations that began behind the frontier, and so may be missing. */

    struct intervals ahead; /* Private, like the rest. */
    int64_t frontier_ns;
    bool has_frontier;
};

void busy_add(struct busy *busy, int64_t start_ns, int64_t end_ns);

/* Moves the frontier forward to a moment before which nothing more should begin. */
void busy_advance(struct busy *busy, int64_t frontier_ns);

void busy_clear(struct busy *busy);
