/* The second pass: gives each operation the call that submitted it. It is a merge join of calls and
 * operations, both sorted by correlation id and then by time. */
#pragma once

#include "analyzer/import/write/conversion.h"

struct join_counts {
    int64_t operations, timed_operations, operations_without_call;
};

/* Stores the operations, their streams and the calls that submitted none, and fills the staged
 * table `sync_calls`. Run it after `host_sweep_run`. */
struct join_counts call_join_run(struct conversion *conversion);
