/* Puts the analyzer's tables into a SQLite database. */
#pragma once

#include "analyzer/tables/table.h"

/* `CREATE TABLE "name" (columns)`, for the caller to `sqlite3_free`. */
char *sql_table_declaration(const char *name, const struct column *columns, size_t count);

/* The INSERT of one row into those columns, likewise. */
char *sql_table_insert(const char *name, const struct column *columns, size_t count);

/* Inserts rows into one table, and remembers the first failure. */
struct sql_inserter {
    sqlite3_stmt *statement;
    int code;
};

struct sql_inserter sql_inserter_begin(sqlite3 *database, const char *name,
                                       const struct column *columns, size_t count);
void sql_inserter_add(struct sql_inserter *inserter, const struct value *row);

/* `sql_inserter_add` as a table's sink, whose data is the inserter. */
void sql_inserter_sink(const struct table *table, const struct value *row, void *inserter);

/* Returns SQLITE_OK, or the first failure. */
int sql_inserter_end(struct sql_inserter *inserter);
