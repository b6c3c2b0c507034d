/* Evaluates one thread block, a warp at a time. */
#pragma once

#include "analyzer/ptx/evaluate/evaluator.h"

/* Replaces the evaluator's `block_counts` with this block's. False if the step budget ran out
 * first. */
bool thread_block_run(struct evaluator *evaluator, const uint32_t index[3]);
