#include "preload/origin/pytorch/open_operators.h"

#include "support/text_cut.h"

#include <string.h>

struct open_operator *open_operators_node(struct open_operators *open) {
    for (int i = open->count - 1; i >= 0; i--)
        if (open->items[i].role >= OPERATOR_NODE)
            return &open->items[i];
    return NULL;
}

struct open_operator *open_operators_open(struct open_operators *open, const void *key,
                                          enum operator_role role, const char *name,
                                          bool has_sequence) {
    struct open_operator *outer = open->count ? &open->items[open->count - 1] : NULL;
    bool is_backward = role >= OPERATOR_NODE;
    if (!is_backward && open_operators_is_dispatching(open))
        return NULL;
    if (role == OPERATOR_NODE && outer && outer->awaits_node) {
        outer->awaits_node = false;
        return outer;
    }
    if (outer && open->count == MAX_OPEN_OPERATORS) {
        outer->is_doubted = true;
        return NULL;
    }
    struct open_operator *node = is_backward ? NULL : open_operators_node(open);
    bool is_in_recomputation = open_operators_is_recomputing(open);
    struct open_operator *opened = &open->items[open->count++];
    memset(opened, 0, offsetof(struct open_operator, name));
    opened->key = key;
    opened->role = role;
    if (node)
        node->last_built_graph = opened->builds_graph =
            is_in_recomputation || pytorch_builds_graph(name, has_sequence, node->last_built_graph);
    opened->is_hidden = node && !node->is_wrapper && !opened->builds_graph;
    opened->is_wrapper = is_backward && pytorch_is_wrapper_node(name);
    opened->awaits_node = role == OPERATOR_EVALUATION;
    name = opened->is_hidden ? "" : is_backward ? pytorch_operator_name(name) : name;
    *(char *)mempcpy(opened->name, name, text_cut_length(name, OPERATOR_NAME_SIZE - 1)) = '\0';
    *opened->shapes = '\0';
    return opened;
}

void open_operators_close(struct open_operators *open, struct open_operator *closed) {
    size_t inner_count = &open->items[--open->count] - closed;
    if (inner_count)
        memmove(closed, closed + 1, inner_count * sizeof *closed);
}

struct open_operator *open_operators_current(struct open_operators *open) {
    struct open_operator *current = open->count ? &open->items[open->count - 1] : NULL;
    if (current && current->is_hidden && !current->is_doubted)
        current = open_operators_node(open);
    return current && !current->is_doubted ? current : NULL;
}
