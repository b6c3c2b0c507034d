/* Skips loop iterations that provably repeat earlier ones, without changing any count.
 *
 * A period is a few iterations. One period is run to measure how much each register changes. A
 * second, the probe, is run with those deltas attached, and induction.h works out for how many
 * periods every branch and access will stay the same. If the probe ends with the predicted values
 * and deltas, then by induction so do those periods: their counts are added and the registers
 * advanced without running them. If not, a period of another length is tried. */
#pragma once

#include "analyzer/ptx/evaluate/evaluator.h"

/* Call before `lanes` run each basic block. `repeats` says that they came by a loop's back edge. */
void loop_skip_visit(struct evaluator *evaluator, uint32_t block, uint32_t lanes, bool repeats);

/* Gives up the probe, if there is one. */
void loop_skip_cancel(struct evaluator *evaluator);

/* Frees what it has learned about each loop. Call it before `evaluator_clear`. */
void loop_skip_clear(struct evaluator *evaluator);
