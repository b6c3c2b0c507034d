/* Removes the instructions that affect no address and no branch. Their FLOPs are still counted,
 * with one instruction for each basic block and source line. */
#pragma once

#include "analyzer/ptx/optimise/flow.h"

/* Registers are renumbered: the fixed ones, then the constants, then the rest. */
void dead_code_remove(struct ir *ir, flow_graph *flow);
