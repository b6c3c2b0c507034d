/* Turns a session's stacks into paths of a call tree. A path is the Python frames, outermost first,
 * or the user's native frames, or else the ranges; then a mark for backward work; then the
 * operator. Backward work has the frames of its forward operator, where those are known. */
#pragma once

#include "analyzer/flame/call_tree.h"
#include "analyzer/symbols/binary_cache.h"
#include "analyzer/trace/trace.h"

struct stack_paths;

/* The arguments must outlive the result. */
struct stack_paths *stack_paths_open(const struct trace *trace, struct binary_cache *binaries,
                                     struct call_tree *tree);
void stack_paths_close(struct stack_paths *paths);

/* Adds the path under a node, and returns its last node: `parent` if nothing is known. `range` may
 * be NULL. */
size_t stack_paths_add(struct stack_paths *paths, size_t parent, int64_t stack_id,
                       const struct range *range);
