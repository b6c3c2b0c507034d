/* Adds a session's time to a call tree, divided as site_times.h divides it. Idle time goes by
 * cause, and then by the stack to blame. That of the steady state, which the verdict counts, lies
 * directly under its root. */
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/flame/call_tree.h"
#include "analyzer/symbols/binary_cache.h"

void stack_time_add(struct call_tree *tree, struct analysis *analysis,
                    struct binary_cache *binaries);
