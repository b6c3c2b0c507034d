/* Words the top and the notes of a report on several sessions. */
#pragma once

#include "analyzer/job/survey.h"

/* `sessions` has the rows of `session_summary`. The report must have its findings already. */
void job_verdict_write(struct report *report, const struct survey *survey,
                       const struct table *sessions);
