/* Gathers any number of sessions into one report, in memory that does not grow with their rows. */
#pragma once

#include "analyzer/input/inputs.h"
#include "analyzer/report/report.h"

struct job_request {
    const struct filter *filter;
    size_t most_rows;  /* Of each section. */
    bool keeps_tables; /* Fill the job's tables even for one session. */
    /* If set, gets each session's own report while its analysis is open. If NULL, a session whose
     * stored digest is current is not analyzed again. */
    void (*visit)(struct analysis *analysis, const struct report *report, void *data);
    void *data;
};

struct job_result {
    struct report report;         /* If only one session did GPU work, it is that session's. */
    ARRAY(struct section) tables; /* Every table of the job, whole. */
};

/* Clear the result even after a failure, when it is empty. */
bool job_report(struct inputs *inputs, const struct job_request *request, struct job_result *result,
                struct error *error);

void job_result_clear(struct job_result *result);
