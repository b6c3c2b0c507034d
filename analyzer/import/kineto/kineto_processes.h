/* Works out which process each event of a Kineto trace belongs to.
 *
 * The "pid" of a GPU event is its device, and some host events carry a stray one. So a GPU event is
 * first staged under a negative process, which stands for its device's track in the trace. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Call it once, after the last event. */
void kineto_processes_assign(struct staging *staging);
