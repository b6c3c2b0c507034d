/* Graphs. Edges are not kept: the nodes of a launched graph run one after another. */
#pragma once

#include "tests/simulator/driver/stream.h"

struct graph *graph_create(void);
struct node *graph_add(struct graph *graph, const struct work *work);
