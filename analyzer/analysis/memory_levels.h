/* The use of device memory over time. */
#pragma once

#include "analyzer/trace/trace.h"

/* Summed over the devices that pass the filter. Counts run from the session's start. A figure that
 * the session lacks is UNKNOWN. */
struct memory_level {
    int64_t live_bytes, peak_bytes, allocations, deallocations, pool_requests, pool_hits;
};

/* The state after every change up to this moment. */
struct memory_level memory_level_at(struct analysis *analysis, int64_t moment_ns);

/* The same, but the peak and the counts are of this interval only. */
struct memory_level memory_level_over(struct analysis *analysis, struct interval interval);
