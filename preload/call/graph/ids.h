/* Gives a graph its id in the session, and has its kernels stored when that is new.
 *
 * Graphs with the same kernels, launch shapes and origins share an id. If their arguments differ,
 * the rows have none. A program may capture the same work at each step, in a range that has the
 * step's number: after the first few, such graphs share one id, whose rows have no range. */
#pragma once

#include "preload/call/graph/contents.h"

/* Under the lock. 0 if there is no room now. */
uint32_t graph_ids_intern(const struct graph_contents *contents);
