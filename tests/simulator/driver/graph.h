/* Graphs. Edges are not kept: the nodes of a launched graph run one after another. */
#pragma once

#include "support/array.h"
#include "tests/simulator/driver/stream.h"

struct node {
    struct handle handle;
    CUgraphNodeType type;
    int64_t duration_ns;
    CUDA_KERNEL_NODE_PARAMS kernel;
    struct node_arguments *arguments; /* Its own copy, to which `kernel` points. */
    char *kernel_name;
    unsigned cluster[3];
    CUDA_HOST_NODE_PARAMS host_function;
    CUevent event; /* That it records. */
    struct graph *child;
    size_t place;      /* In its graph. */
    int64_t source_id; /* Of the node that this is a copy of. */
    bool disabled;
};

struct graph {
    struct handle handle;
    ARRAY(struct node *) nodes;
    bool is_child; /* Owned by a node. */
};

extern struct handle_table graphs;

struct graph *graph_create(void);
struct graph *graph_copy_as_child(const struct graph *original);
void graph_free(struct graph *graph);

/* Finds the node of `graph` that was copied from `original`. */
CUresult graph_find_copy(const struct call *call, const struct graph *graph, CUgraphNode original,
                         struct node **out);

/* Checks and describes a node. `parameters` is the driver's structure for that type, and is
 * borrowed. */
CUresult graph_describe(const struct call *call, CUgraphNodeType type, const void *parameters,
                        struct work *out);

struct node *graph_add(struct graph *graph, const struct work *work);

/* Fails if the node is of another type. */
CUresult graph_set_work(struct node *node, const struct work *work);
