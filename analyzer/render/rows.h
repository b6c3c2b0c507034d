/* Writes rows with their exact values as they come, in memory that does not grow with them. */
#pragma once

#include "analyzer/tables/table.h"
#include "analyzer/text/json.h"

#include <stdio.h>

enum row_format {
    ROWS_TABLE, /* Aligned, in pages of 1,000 rows. */
    ROWS_CSV,   /* RFC 4180. Text that a spreadsheet would run gets a ' before it. */
    ROWS_JSON,  /* An array of objects. */
};

struct row_writer {
    enum row_format format;
    FILE *out;         /* NULL when the rows go into the caller's JSON document. */
    struct json *json; /* For ROWS_JSON. */
    struct table page; /* Has the columns, which must outlive the writer. */
    size_t count;
};

/* Prints nothing yet. Only the table's columns are used. */
struct row_writer rows_begin(const struct table *table, enum row_format format, FILE *out);

/* The same, for an array that is the next value in the caller's document. */
struct row_writer rows_begin_json(const struct table *table, struct json *json);

void rows_write(struct row_writer *writer, const struct value *row);

/* Both free the writer's memory. Only `rows_end` finishes the output. */
void rows_end(struct row_writer *writer);
void rows_abandon(struct row_writer *writer);

/* `rows_write` as a table's sink, whose context is the writer. */
void rows_sink(const struct table *table, const struct value *row, void *writer);

void rows_write_table(const struct table *table, enum row_format format, FILE *out);
void rows_write_json_table(const struct table *table, struct json *json);
