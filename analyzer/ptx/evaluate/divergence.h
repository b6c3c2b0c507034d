/* Walks a warp through a kernel's blocks, splitting and rejoining its lanes. */
#pragma once

#include "analyzer/ptx/evaluate/machine.h"

/* Runs until every lane has ended or the steps have run out. */
void control_run_warp(struct machine *machine);
