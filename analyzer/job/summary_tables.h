/* A summary as rows of plain tables, whose names start with "summary_". Failures stay in the
 * session. */
#pragma once

#include "analyzer/job/summary.h"

/* Replaces the tables with empty ones. */
void summary_tables_create(struct session *session);

void summary_tables_write(struct session *session, const struct summary *summary);

/* Fills a zeroed summary. False if the rows make no sense; it must be cleared then too. */
bool summary_tables_read(struct session *session, struct summary *summary);

/* The same tables can hold the workloads of many sessions, each pair under an `id` of its own. */
void summary_tables_write_workloads(struct session *session, int64_t id,
                                    const struct summary_detail *detail);
bool summary_tables_read_workloads(struct session *session, int64_t id,
                                   struct summary_detail *detail);
