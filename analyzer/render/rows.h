/* Writes rows with their exact values as they come, in memory that does not grow with them. */
#pragma once

#include "analyzer/tables/table.h"

#include <stdio.h>

enum row_format {
    ROWS_TABLE, /* Aligned, in pages of 1,000 rows. */
    ROWS_CSV,   /* RFC 4180. Text that a spreadsheet would run gets a ' before it. */
    ROWS_JSON,  /* An array of objects. */
};

struct row_writer {
    enum row_format format;
    FILE *out;
    struct table page; /* Has the columns, which must outlive the writer. */
    size_t count;
};

/* Prints nothing yet. Only the table's columns are used. */
struct row_writer rows_begin(const struct table *table, enum row_format format, FILE *out);
void rows_write(struct row_writer *writer, const struct value *row);
void rows_end(struct row_writer *writer);

/* `rows_write` as a table's sink, whose context is the writer. */
void rows_sink(const struct table *table, const struct value *row, void *writer);

void rows_write_table(const struct table *table, enum row_format format, FILE *out);
