/* Every table that the analyzer offers. To add one, define `TABLE_name` in a file of this folder
 * and name it in registry.c: `sql`, `analyze`, the manual and the reports then have it. */
#pragma once

#include "analyzer/tables/table.h"
#include "analyzer/trace/trace.h"

struct survey;

struct table_definition {
    const char *name, *description;
    const struct column *columns; /* The first is SESSION_COLUMN. */
    size_t column_count;

    /* Exactly one of these four gives its rows. */
    bool is_view;    /* It is in every session file. */
    const char *sql; /* A query of the session, for the columns after the first. */
    void (*compute)(struct analysis *analysis, struct table *table);
    void (*job)(const struct survey *survey, struct table *table); /* Of all the sessions. */

    /* May be NULL. In SQL, adds rows that only several sessions together can give. */
    void (*job_rows)(const struct survey *survey, struct table *table);

    bool is_long;        /* As long as the run, so neither stored nor put in a report. */
    const char *sort_by; /* Its kept rows are sorted by this column, largest first. Or NULL. */
    const char *title;   /* Of its section in reports for people. NULL for no section. */
    size_t least_rows;   /* With fewer rows the section is left out. */
};

#define TABLE_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* In the order of a report's sections. Ends with NULL. */
extern const struct table_definition *const TABLES[];

const struct table_definition *registry_find(const char *name); /* Or NULL. */

/* With no rows. */
struct table registry_empty(const struct table_definition *definition);

/* Adds one session's rows to a table that may have a sink. Not for a job's table. */
void registry_fill(const struct table_definition *definition, struct analysis *analysis,
                   struct table *table);

/* One session's rows, for the caller to clear. */
struct table registry_compute(const char *name, struct analysis *analysis);
