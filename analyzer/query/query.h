/* Runs one read-only query over any number of sessions.
 *
 * Only the tables and columns that it names are read. They go to a temporary file, or straight to
 * the query when it makes a single pass, so memory does not grow with the sessions' rows. */
#pragma once

#include "analyzer/input/inputs.h"
#include "analyzer/tables/table.h"

struct query;

/* The inputs and the filter must outlive it. */
struct query *query_open(struct inputs *inputs, const struct filter *filter, const char *sql,
                         struct error *error);

/* A table with the result's columns and no rows. */
const struct table *query_columns(const struct query *query);

/* The next row, which lasts until the one after. NULL at the end, and after a failure. */
const struct value *query_next(struct query *query);

bool query_check(const struct query *query, struct error *error);
void query_close(struct query *query); /* Accepts NULL. */
