/* Knows which kernels each executable graph holds, through every update. It only reads graphs.
 *
 * On the program's threads. Graphs with the same kernels and shapes share an id in the session. */
#pragma once

#include "preload/record/operation.h"

/* A kernel node may have either handle. */
#define NODE_FUNCTION(node) ((node)->func ? (node)->func : (CUfunction)(node)->kern)

void graphs_instantiate(CUgraphExec handle, CUgraph source);
void graphs_destroy(CUgraphExec handle);

/* Takes the kernels of `source`: for the whole graph, or for one child node if `node` is given. */
void graphs_update(CUgraphExec handle, CUgraphNode node, CUgraph source);
void graphs_set_kernel(CUgraphExec handle, CUgraphNode node, CUfunction function,
                       const struct shape *shape);
void graphs_enable(CUgraphExec handle, CUgraphNode node, bool enabled);

void graphs_prepare_launch(struct operation *operation, CUgraphExec handle);
