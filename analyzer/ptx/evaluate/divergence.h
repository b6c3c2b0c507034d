/* Steers a warp through the control-flow graph, as its lanes diverge and reconverge. Where a
 * branch's condition is unknown, both sides are run and their results merged. */
#pragma once

#include "analyzer/ptx/evaluate/evaluator.h"

/* Runs until every lane has ended or the steps have run out. */
void divergence_run_warp(struct evaluator *evaluator);
