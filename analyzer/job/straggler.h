/* The `straggler` rule: finds the rank that the others wait for, and what it is slow at. It judges
 * a job, where the rules of rules/ judge a session. job_findings.c words it. */
#pragma once

#include "analyzer/job/survey.h"

/* If some rank of the run is late, sets the run's `straggler` and `straggler_evidence`. */
void straggler_find(const struct survey *survey, struct job_run *run);
