/* Words the finding on a job that is stuck in a call of NCCL. */
#pragma once

#include "analyzer/job/survey.h"

/* Sets the run's `stuck` and `stuck_clause`, if it is stuck. Its ranks must be compared. */
void stuck_finding_add(const struct survey *survey, struct job_run *run);
