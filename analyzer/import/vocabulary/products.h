/* Works out the matrix product that a PyTorch operator does, from its inputs. */
#pragma once

#include "schema/tables.h"

/* Lists as tensors.h describes them. Each may be NULL. */
struct operator_inputs {
    const char *shapes, *types, *values;
};

/* False unless the operator itself multiplies matrices, and these sizes fit it. The signature's
 * texts are constants. */
bool products_describe(const char *name, struct operator_inputs inputs,
                       struct library_signature_row *signature);

/* Whether a kernel that such an operator launches is part of a dense product. */
bool products_include_kernel(const char *kernel);

/* Whether this kernel, given fp32, multiplies it as TF32. */
bool products_kernel_is_tf32(const char *kernel);
