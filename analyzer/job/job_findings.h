/* Boils the findings of many sessions down to one for each rule. */
#pragma once

#include "analyzer/job/survey.h"

/* A zeroed one is empty. */
struct job_findings {
    struct map rules;
};

void job_findings_add(struct job_findings *all, const struct summary *summary,
                      size_t session_number);

/* Gives a report on several sessions each rule's worst finding, the survey's own, and their note.
 */
void job_findings_give(const struct job_findings *all, const struct survey *survey,
                       struct report *report);

/* Adds to one session's report the faults that only other sessions had. */
void job_findings_give_faults(const struct job_findings *all, const struct survey *survey,
                              struct report *report);

void job_findings_clear(struct job_findings *all);
