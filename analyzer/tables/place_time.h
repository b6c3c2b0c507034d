/* The tables of time by source line and by operator. A job's have the same columns. */
#pragma once

#include "analyzer/analysis/places/place_times.h"
#include "analyzer/tables/definition.h"

extern const struct table_definition TABLE_job_line_time, TABLE_job_package_line_time,
    TABLE_job_operator_time;

/* Adds the rows of one kind to an empty table of that kind, the most GPU time first. */
void place_time_add_rows(struct table *table, const struct place_times *times,
                         enum place_kind kind);
