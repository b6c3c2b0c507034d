/* What the names of PyTorch's operators mean, for recordings and imports. Any thread. */
#pragma once

#include <stdbool.h>

/* What an operator's event is. Those from OPERATOR_NODE on are of a backward pass. */
enum operator_role {
    OPERATOR_OTHER,      /* Such as an autograd.Function, a compiled region or a Triton kernel. */
    OPERATOR_DISPATCHED, /* One of the dispatcher's: "aten::mm", "c10d::allreduce_". */
    OPERATOR_NODE,       /* "AddmmBackward0" */
    OPERATOR_EVALUATION, /* The engine's event around a node, its hooks and its gradients' sums. */
};

/* Only events that autograd knows of have a sequence number. */
enum operator_role pytorch_operator_role(const char *name, bool has_sequence);

/* The node's name for an evaluation, and otherwise the name itself. */
const char *pytorch_operator_name(const char *name);

/* Whether a node stands for a whole part of a model, so that the operators in it say more. */
bool pytorch_is_wrapper_node(const char *name);

/* Whether an operator inside a node is forward work, as when a checkpoint runs it again. Gradients
 * are then on, which gives it a sequence number. One that takes no tensor never has a number, so it
 * is taken to be like the operator before it. */
bool pytorch_builds_graph(const char *name, bool has_sequence, bool previous_builds_graph);

/* Whether a range that may be either is the framework's operator, and not the user's annotation. */
bool pytorch_is_operator(const char *name);

/* Whether the operator belongs to a backward pass, which PyTorch runs on a thread of its own. */
bool pytorch_is_backward(const char *name);

/* Whether PyTorch opens this range by itself, in any program that uses that part of it. */
bool pytorch_is_own_range(const char *name);
