/* Finds the PyTorch operator that a native stack is in, from the names of its functions. This needs
 * nothing of PyTorch at run time, and so works for any version. One thread at a time.
 *
 * The operator is the innermost node of a backward pass, or else the outermost `aten::` operator.
 * Functions that are written in Python have no name here, so work inside them gets the `aten::`
 * operator that they called, if any. */
#pragma once

#include "analyzer/symbols/user_frame.h"

/* What has been read from PyTorch's libraries. A zeroed one is empty. It must be cleared before the
 * cache that was used with it. */
struct operator_names {
    struct map libraries;
};

/* Sets the site's `is_backward`, and its `operator_name` as torch.profiler spells it. */
void operators_find(const stack_frames *stack, struct binary_cache *cache,
                    struct operator_names *names, struct resolved_site *site);

void operator_names_clear(struct operator_names *names);
