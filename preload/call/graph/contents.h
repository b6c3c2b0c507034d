/* The kernel nodes of one graph, those of its children included, in the driver's order.
 *
 * Nodes that are alike share one description, and a change to a node takes constant time. One
 * thread at a time. A zeroed one is empty. */
#pragma once

#include "preload/call/graph/origins.h"
#include "preload/queue/activity_key.h"
#include "support/map.h"

/* It is compared and hashed as bytes. */
struct node_description {
    struct activity_key activity;
    struct node_origin origin;
    uint64_t arguments_id; /* Or 0. */
};

/* Each covers more than the one before. */
struct graph_hashes {
    uint64_t plain, with_ranges, with_arguments;
};

/* Its key in `kinds` is its description. */
struct node_kind {
    uint32_t nodes, enabled_nodes;
    struct graph_hashes hashes;
};

struct kernel_node {
    CUgraphNode handle; /* In the top-level graph, so a child graph's kernels all have the same. */
    struct node_kind *kind;
    bool is_disabled;
};

/* Only this module changes the fields. */
struct graph_contents {
    struct kernel_node *nodes;
    size_t count, capacity;
    struct map kinds;           /* struct node_description -> struct node_kind */
    struct map places;          /* CUgraphNode -> index of its first kernel; filled on demand */
    struct graph_hashes hashes; /* Of the enabled nodes. */
};

/* False when memory has run out. */
bool contents_add(struct graph_contents *contents, CUgraphNode handle,
                  const struct node_description *description);

/* The node's first kernel, or NULL. A child graph's others follow it. */
struct kernel_node *contents_find(struct graph_contents *contents, CUgraphNode handle);

struct node_description contents_describe(const struct node_kind *kind);

/* Each returns whether anything changed. */
bool contents_set(struct graph_contents *contents, struct kernel_node *node,
                  const struct node_description *description);
bool contents_enable(struct graph_contents *contents, struct kernel_node *node, bool enabled);

void contents_clear(struct graph_contents *contents);
