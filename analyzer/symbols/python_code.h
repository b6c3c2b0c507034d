/* Says whose code a Python file is, from its path. The path may be whole, or shortened as PyTorch's
 * profiler does it: torch/nn/modules/linear.py. */
#pragma once

#include <stdbool.h>

enum python_owner {
    PYTHON_GENERATED, /* By a compiler or by `exec`: Inductor's cache, <eval_with_key>.3. */
    PYTHON_STANDARD,  /* The standard library, frozen or not. */
    PYTHON_FRAMEWORK, /* PyTorch, Triton, JAX, CuPy, NumPy, and small wrappers such as tqdm. */
    PYTHON_PACKAGE,   /* Any other installed package, such as transformers or vllm. */
    PYTHON_USER,
};

/* A shortened path does not say where it was installed, so there a package must be a known one. */
enum python_owner python_code_owner(const char *file);

/* Whether the file is, or lies under, this part of a package: "torch/optim/", "queue.py". */
bool python_code_is_in(const char *file, const char *part);
