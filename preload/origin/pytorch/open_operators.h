/* The operators that one thread is inside, and which of them its work is put down to.
 *
 * That is the innermost node of a backward pass, or else the outermost of the dispatcher's
 * operators, which is the one that the user wrote. Failing both, it is the innermost of any kind,
 * such as an `autograd.Function`. A node that holds a whole part of a model gives way to the
 * operators in it, and any node to those that build a graph. Imports follow the same rule.
 *
 * This is bookkeeping only. Only its own thread may use it, and a zeroed one is empty. */
#pragma once

#include "preload/origin/pytorch/shapes.h"
#include "support/pytorch/names.h"

enum { OPERATOR_NAME_SIZE = 192, MAX_OPEN_OPERATORS = 16 };

struct open_operator {
    const void *key;
    enum operator_role role;
    bool is_hidden;        /* A node around it has its work. */
    bool builds_graph;     /* It is forward work inside a node, or part of such work. */
    bool last_built_graph; /* Of a node: that holds for the latest operator in it. */
    bool is_wrapper, awaits_node, has_work, has_admitted_shapes;

    /* For the caller to set. They start as zero or empty. */
    bool is_doubted;        /* An operator that was not seen may be around it. */
    int64_t first_sequence; /* Of the nodes that it makes. */
    uint32_t forward_id;    /* A node's forward stack. */
    char name[OPERATOR_NAME_SIZE];
    char shapes[SHAPES_SIZE];
};

struct open_operators {
    int count;
    struct open_operator items[MAX_OPEN_OPERATORS];
};

/* Whether whatever opens now, unless it is of a backward pass, is only an implementation. */
static inline bool open_operators_is_dispatching(const struct open_operators *open) {
    return open->count && open->items[open->count - 1].role == OPERATOR_DISPATCHED;
}

/* Returns the operator, or NULL if it does not count. A node shares that of its evaluation. */
struct open_operator *open_operators_open(struct open_operators *open, const void *key,
                                          enum operator_role role, const char *name,
                                          bool has_sequence);

/* NULL if none that counts has this key. */
static inline struct open_operator *open_operators_find(struct open_operators *open,
                                                        const void *key) {
    for (int i = open->count - 1; i >= 0; i--)
        if (open->items[i].key == key)
            return &open->items[i];
    return NULL;
}

void open_operators_close(struct open_operators *open, struct open_operator *closed);

/* The innermost of a backward pass, or NULL. */
struct open_operator *open_operators_node(struct open_operators *open);

/* The one that work is put down to now; NULL if there is none, or it is doubted. */
struct open_operator *open_operators_current(struct open_operators *open);

/* Whether a forward pass is being run again inside the innermost node, as from a checkpoint. */
static inline bool open_operators_is_recomputing(const struct open_operators *open) {
    return open->count && open->items[open->count - 1].builds_graph;
}
