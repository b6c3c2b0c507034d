/* Runs a basic block's instructions for some lanes of the warp. */
#pragma once

#include "analyzer/ptx/machine.h"

void execute_block(struct machine *machine, const struct block *block, uint32_t lanes);

/* Copies `lanes` of one value into another. */
void execute_assign(struct value *to, const struct value *from, uint32_t lanes);
