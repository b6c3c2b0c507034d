/* Sums a launch's counts over its grid, evaluating as few thread blocks as it can.
 *
 * A cheap grid is evaluated whole. Otherwise its corners and some random blocks are. If their
 * counts differ, the grid is halved again and again, each time in the subgrid with the largest
 * variance. */
#pragma once

#include "analyzer/ptx/evaluate/evaluator.h"

/* The fields of `struct ptx_estimate` with these names. */
struct block_sampling {
    double blocks, blocks_evaluated, relative_error;
    bool out_of_steps;
};

/* Adds each site's counts for the whole launch to `sums`. */
struct block_sampling block_sampling_sum(struct evaluator *evaluator, struct ptx_counts *sums);
