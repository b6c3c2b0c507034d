/* Passes over loop iterations that provably repeat, without changing any count.
 *
 * It measures how every register changes over a period of a few iterations, then runs one more
 * period as a probe with those changes as steps (see drift.h). If the probe ends with the values
 * and steps that were predicted, then by induction each later period up to the probe's horizon does
 * the same, and is counted instead of run. If not, another period is tried. */
#pragma once

#include "analyzer/ptx/evaluate/machine.h"

/* Call before `lanes` run each block. `repeats` says that they came by a loop's back edge. */
void skip_visit(struct machine *machine, uint32_t block, uint32_t lanes, bool repeats);

/* Gives up the probe, if there is one. */
void skip_cancel(struct machine *machine);

void skip_free_loop(struct loop *loop);
