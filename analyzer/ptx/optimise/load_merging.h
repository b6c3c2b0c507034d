/* Merges neighbouring shared-memory loads into 8- and 16-byte ones, as ptxas does when it can
 * prove their alignment. Without this, bank conflicts would read several times too high. */
#pragma once

#include "analyzer/ptx/optimise/flow.h"

/* A load that was merged into another becomes a move to no register. */
void load_merging_apply(struct ir *ir, const flow_graph *flow);
