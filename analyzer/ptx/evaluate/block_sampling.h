/* Sums a launch over its grid of blocks, evaluating as few as it can.
 *
 * Cheap grids are evaluated whole. Otherwise the corners and some random blocks are; if they
 * disagree, the grid is cut into ever smaller boxes where that reduces the error most. */
#pragma once

#include "analyzer/ptx/evaluate/machine.h"

/* Adds each site's counts to `sums`, and fills in what `estimate` says about sampling. */
void grid_sum(struct machine *machine, struct ptx_counts *sums, struct ptx_estimate *estimate);
