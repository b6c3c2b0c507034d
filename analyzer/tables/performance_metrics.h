/* The table `performance_metrics`, and `job_metrics`, which has its columns for merged sessions. */
#pragma once

#include "analyzer/tables/definition.h"

extern const struct table_definition TABLE_job_metrics;

/* Operations, then ranges, then waits, each largest first. */
void performance_metrics_add_rows(struct table *table, const struct metrics *metrics);
