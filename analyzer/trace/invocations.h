/* Puts the operations of each library call together while a trace loads, in whatever order their
 * rows come, and sums the calls up in the sites that lead them. */
#pragma once

#include "analyzer/trace/trace.h"

/* A zeroed one is empty. */
struct invocations {
    ARRAY(struct invocation) list;
    struct map pages; /* A range of ids -> their positions in the list, from 1 */
};

/* Notes an operation of the call with this id, and returns whether it is the first. Those that
 * fail the filter come last. */
bool invocations_add(struct invocations *invocations, int64_t id, const struct operation *op);

/* Fills each site's `led`, and frees the rest. */
void invocations_finish(struct invocations *invocations, struct trace *trace);
