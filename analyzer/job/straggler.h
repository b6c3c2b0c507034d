/* The rank that the others wait for. This rule judges a job, where the others judge a session. */
#pragma once

#include "analyzer/job/survey.h"

/* If the run has one, sets its `straggler` and adds a finding to the survey. */
void rule_straggler(struct survey *survey, struct job_run *run);
