/* Tells the memory that a framework takes from CUDA to hand out itself, which it keeps for reuse
 * and does not free. */
#pragma once

#include "analyzer/trace/trace.h"

/* Gives the session's SQL the function is_cached(stack_id, kind), for a row of `allocations`. */
void allocators_define(struct trace *trace);
