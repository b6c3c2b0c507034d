/* Cuts a kernel down to what decides its addresses and its control flow. Most arithmetic then
 * costs nothing to evaluate: it is only counted, once for each block and source line. */
#pragma once

#include "analyzer/ptx/optimise/flow.h"

/* Registers are renumbered: the fixed ones, then the constants, then the rest. */
void slice_kernel(struct code *code, blocks *flow);
