/* Time by stack: what a flame graph draws. One tree has GPU time under one root and idle time under
 * another. It owns its texts, so it outlives the sessions that were added to it. */
#pragma once

#include "analyzer/text/abbreviations.h"
#include "analyzer/trace/text_pool.h"
#include "support/array.h"

/* The indices of the roots. */
enum tree_root { ROOT_GPU, ROOT_IDLE, TREE_ROOTS };

enum frame_kind {
    FRAME_USER,    /* A line of the user's own code. */
    FRAME_LIBRARY, /* A line of a framework or a package, or a CUDA call. */
    FRAME_RANGE,
    FRAME_BACKWARD, /* What is under it belongs to the backward pass of the lines above it. */
    FRAME_OPERATOR,
    FRAME_KERNEL, /* From here to FRAME_GRAPH, they are operations. */
    FRAME_COMMUNICATION,
    FRAME_COPY,
    FRAME_MEMSET,
    FRAME_GRAPH,
    FRAME_CAUSE,    /* Of idle time. */
    FRAME_UNSTEADY, /* Holds the idle time outside the steady state, by cause. */
    FRAME_UNPLACED, /* It stands for frames that are not known. */
};

struct tree_frame {
    enum frame_kind kind;
    const char *name;
    const char *file; /* Or NULL. */
    int64_t line;     /* 0 or less if it is not known. */
    size_t index;     /* Given by the tree. */
};

struct tree_node {
    size_t parent;                  /* Always lower than its own index. A root is its own. */
    const struct tree_frame *frame; /* NULL for a root. */
    int64_t self_ns;                /* Of the stacks that end here. */
};

struct call_tree {
    ARRAY(struct tree_node) nodes;
    ARRAY(const struct tree_frame *) frames; /* Each distinct one, by its index. */

    struct map frame_keys, children; /* Private, like the rest. */
    struct text_pool texts;
};

struct call_tree call_tree_new(void);
void call_tree_clear(struct call_tree *tree); /* Accepts a zeroed one. */

/* The index of the parent's child with this frame, which is added if it is new. */
size_t call_tree_child(struct call_tree *tree, size_t parent, struct tree_frame frame);

/* Here and in `call_tree_totals`, sums stop at the largest integer. */
void call_tree_add(struct call_tree *tree, size_t node, int64_t ns);

void call_tree_merge(struct call_tree *into, const struct call_tree *from);

/* Each node's time with all that is under it, by index, for the caller to free. */
int64_t *call_tree_totals(const struct call_tree *tree);

typedef ARRAY(const struct tree_frame *) frame_list;

/* Replaces `frames` with the node's stack, innermost first, and returns its root. */
enum tree_root call_tree_stack(const struct call_tree *tree, size_t node, frame_list *frames);

/* "forward (model.py:12)" if the frame has a file, or else `name`, which is its own or a shorter
 * one. For the caller to free. */
char *tree_frame_label(const struct tree_frame *frame, const char *name);

/* Tells `short_names` of the tree's operations, so that their short names differ. */
void call_tree_declare_names(const struct call_tree *tree, struct abbreviations *short_names);

/* The name that reports give an operation or a C++ function. It lasts as long as both arguments. */
const char *tree_frame_short_name(const struct tree_frame *frame,
                                  struct abbreviations *short_names);
