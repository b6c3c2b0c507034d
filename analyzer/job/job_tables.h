/* The tables whose rows come from all the sessions together. */
#pragma once

#include "analyzer/job/survey.h"
#include "analyzer/tables/performance_metrics.h"
#include "analyzer/tables/place_time.h"

extern const struct table_definition TABLE_job_runs, TABLE_job_ranks, TABLE_job_spread;

struct job_table {
    const struct table_definition *definition;
    void (*fill)(const struct survey *survey, struct table *table);
    /* The session table after which it is listed. NULL if it is itself a session table, to which
     * several sessions add rows. */
    const struct table_definition *follows;
    bool replaces_rows; /* With no `follows`: its rows take the place of the sessions' own. */
};

extern const struct job_table JOB_TABLES[]; /* Ends with a zeroed one. */
