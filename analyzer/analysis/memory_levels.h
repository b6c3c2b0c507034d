/* Device memory in use, at any moment or over any interval. Each answer is read from the file. */
#pragma once

#include "analyzer/trace/trace.h"

/* Summed over the devices that pass the filter. Counts run from the session's start. A number that
 * the session lacks is UNKNOWN. */
struct memory_level {
    int64_t live_bytes, peak_bytes, allocations, deallocations, pool_requests, pool_hits;
};

struct memory_device {
    int64_t number;
    struct memory_level first; /* Before any row: 0, or UNKNOWN if never measured. */
};

struct memory_levels {
    const struct trace *trace; /* Private, like the rest. */
    ARRAY(struct memory_device) devices;
};

/* The trace must outlive the result. */
struct memory_levels memory_levels_open(const struct trace *trace);
void memory_levels_clear(struct memory_levels *levels);

/* The state after every change up to this moment. */
struct memory_level memory_levels_at(const struct memory_levels *levels, int64_t moment_ns);

/* The same, but the peak and the counts are of this interval only. */
struct memory_level memory_levels_over(const struct memory_levels *levels,
                                       struct interval interval);
