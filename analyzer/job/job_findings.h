/* The findings of a report on many sessions: one for each rule, and the straggler of each job. */
#pragma once

#include "analyzer/job/survey.h"

struct session_finding {
    struct report_finding finding;
    char *label; /* Of its session. */
};

/* A zeroed one is empty. */
struct job_findings {
    ARRAY(struct session_finding) list; /* In order of session. */
};

void job_findings_add(struct job_findings *all, const struct summary *summary,
                      size_t session_number);

/* One for each run that has a straggler or is stuck, in rank order. The caller clears them. */
report_finding_list job_findings_of_runs(const struct survey *survey);

/* Gives an empty report the stragglers, each rule's worst finding, and the note on them. */
void job_findings_give(const struct job_findings *all, const struct survey *survey,
                       struct report *report);

/* Adds to one session's report the faults that only other sessions had. */
void job_findings_give_faults(const struct job_findings *all, const struct survey *survey,
                              struct report *report);

void job_findings_clear(struct job_findings *all);
