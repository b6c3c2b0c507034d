/* Knows the Python frames that only pass a call on, such as Module._call_impl. They say nothing of
 * where time goes, and are most of a PyTorch program's stack. */
#pragma once

#include "analyzer/symbols/python_stacks.h"

/* Never true of the user's own code. */
bool plumbing_includes(const struct python_frame *frame);

/* Whether what lies inside the frame is a library's own business, as its import is. */
bool plumbing_ends_at(const struct python_frame *frame);
