/* Gathers any number of sessions into one report, in memory that does not grow with their rows. */
#pragma once

#include "analyzer/report/report.h"

struct job;

/* `keeps_tables` has the job's tables filled even for one session. */
struct job *job_begin(size_t session_count, size_t most_rows, bool keeps_tables);

/* Returns the session's own report, which lasts until the next call. */
const struct report *job_add(struct job *job, struct analysis *analysis);

struct job_result {
    struct report report;         /* If only one session did GPU work, it is that session's. */
    ARRAY(struct section) tables; /* Every table of the job, whole. */
};

/* Frees the job. */
struct job_result job_finish(struct job *job);

void job_result_clear(struct job_result *result);
