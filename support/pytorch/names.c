#include "support/pytorch/names.h"

#include "support/ascii.h"
#include "support/macros.h"

#include <fnmatch.h>
#include <string.h>

static const char EVALUATION[] = "autograd::engine::evaluate_function: ";

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (ascii_is_alphanumeric(text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool is_dispatched(const char *name) {
    size_t space = word_length(name);
    if (!space || !starts_with(name + space, "::"))
        return false;
    const char *rest = name + space + strlen("::");
    size_t word = word_length(rest);
    return word && (!rest[word] || rest[word] == '.');
}

/* A function of the user's may end in "Backward" too, but has no number after it. */
static bool is_node(const char *name, bool has_sequence) {
    if (starts_with(name, "torch::autograd::"))
        return true;
    size_t length = strlen(name), end = length, word = strlen("Backward");
    while (end && ascii_is_digit(name[end - 1]))
        end--;
    return end > word && strncmp(name + end - word, "Backward", word) == 0 &&
           (has_sequence || end < length);
}

enum operator_role pytorch_operator_role(const char *name, bool has_sequence) {
    if (starts_with(name, EVALUATION))
        return OPERATOR_EVALUATION;
    if (is_dispatched(name))
        return OPERATOR_DISPATCHED;
    return is_node(name, has_sequence) ? OPERATOR_NODE : OPERATOR_OTHER;
}

const char *pytorch_operator_name(const char *name) {
    return starts_with(name, EVALUATION) ? name + strlen(EVALUATION) : name;
}

bool pytorch_is_wrapper_node(const char *name) {
    static const char *const WRAPPERS[] = {"CompiledFunctionBackward", "CheckpointFunctionBackward",
                                           "DifferentiableGraphBackward"};
    for (size_t i = 0; i < COUNT_OF(WRAPPERS); i++)
        if (strstr(name, WRAPPERS[i]))
            return true;
    return false;
}

bool pytorch_builds_graph(const char *name, bool has_sequence, bool previous_builds_graph) {
    static const char *const FACTORIES[] = {
        "aten::arange",   "aten::empty",    "aten::empty_strided", "aten::eye",  "aten::full",
        "aten::linspace", "aten::logspace", "aten::ones",          "aten::rand", "aten::randint",
        "aten::randn",    "aten::randperm", "aten::scalar_tensor", "aten::zeros"};
    if (has_sequence || !previous_builds_graph)
        return has_sequence;
    for (size_t i = 0; i < COUNT_OF(FACTORIES); i++)
        if (strcmp(name, FACTORIES[i]) == 0)
            return true;
    return false;
}

bool pytorch_is_backward(const char *name) {
    return strstr(name, "autograd::") || (strstr(name, "Backward") && !strchr(name, ' '));
}

bool pytorch_is_operator(const char *name) {
    size_t word = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    bool in_place = word && !name[word] && name[word - 1] == '_';
    return (word && starts_with(name + word, "::")) || in_place || pytorch_is_backward(name) ||
           fnmatch("triton_???_fused*", name, 0) == 0 || strcmp(name, "record_param_comms") == 0;
}

bool pytorch_is_own_range(const char *name) {
    static const char *const PATTERNS[] = {
        "Optimizer.*#*", "enumerate(DataLoader)#*", "enumerate(DataPipe)#*", "*DataParallel.*",
        "FSDP::*",       "* (dynamo_timed)"};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], name, 0) == 0)
            return true;
    return false;
}
