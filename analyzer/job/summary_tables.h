/* A summary as rows of plain tables, whose names start with "summary_". Failures stay in the
 * session. */
#pragma once

#include "analyzer/job/summary.h"

/* Replaces any tables of those names. */
void summary_tables_write(struct session *session, const struct summary *summary);

/* Fills a zeroed summary. False if the rows make no sense; it must be cleared then too. */
bool summary_tables_read(struct session *session, struct summary *summary);
