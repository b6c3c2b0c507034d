/* The first pass: goes through a process's host events in order of time, keeping each thread's
 * stack of open ranges, operators and Python lines. */
#pragma once

#include "analyzer/import/write/conversion.h"

/* Stores the ranges, stacks, samples and stalls, and fills the staged table `attributed_calls`. */
void host_sweep_run(struct conversion *conversion);
