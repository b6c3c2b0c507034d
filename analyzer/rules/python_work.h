/* Recognises what a Python stack is doing, from the framework's own frames in it. */
#pragma once

#include "analyzer/symbols/python_stacks.h"

enum python_work {
    WORK_UNKNOWN,
    WORK_LOADING, /* In a PyTorch DataLoader that has no workers. */
    WORK_AWAITING_WORKERS,
    WORK_STARTING_WORKERS,
    WORK_TORCH_COMPILE,
    WORK_COMPILING, /* By Triton or JAX. */
    WORK_SAVING,
    WORK_PRINTING,
    WORK_EMPTYING_CACHE,
    WORK_SYNCHRONIZING,
    WORK_OPTIMIZER,
    WORK_SCALER,
    WORK_BACKWARD,
    WORK_WAITING, /* For another thread or process. */
};

struct python_work_seen {
    enum python_work work;
    const char *label; /* As its user would call it: "DataLoader.__next__". */
    size_t depth;      /* Of the frame that shows it. */
};

struct python_work_seen python_work_of(const struct python_stack *stack);

/* Whether any of its frames lies in this part of a package, as for `python_code_is_in`. */
bool python_work_passes(const struct python_stack *stack, const char *part);
