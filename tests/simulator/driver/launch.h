/* Kernel launches, and how long a kernel takes. */
#pragma once

#include "tests/simulator/driver/stream.h"

/* Checks a launch and describes it. The result borrows `kernel`, and has no details. */
CUresult launch_describe(const struct call *call, const CUDA_KERNEL_NODE_PARAMS *kernel,
                         struct work *out);
