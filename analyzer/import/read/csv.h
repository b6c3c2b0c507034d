/* Reads delimited text a row at a time, with any line ending. To start, zero it and set `file`. */
#pragma once

#include "analyzer/import/read/file_reader.h"
#include "support/array.h"

enum { CSV_MOST_ROW_BYTES = 16 << 20 };

struct csv {
    struct file_reader *file;
    char delimiter; /* With 0, a row is one line, as it stands, in one cell. */
    size_t position;
    int64_t lines_read;
    int64_t line;      /* Where the row starts. */
    bool unterminated; /* No line ending follows the row. */
    bool in_quotes;    /* The input ended inside a cell of it. */
    ARRAY(char) text;
    ARRAY(size_t) cells;
};

enum csv_status { CSV_ROW, CSV_END, CSV_FAILED };

enum csv_status csv_next(struct csv *csv, struct error *error);

/* Splits the row, which was read as a whole line, and reads rows with this delimiter from now on.
 */
void csv_split(struct csv *csv, char delimiter);

/* Without the blanks around it. "" for a cell that the row lacks. */
const char *csv_cell(const struct csv *csv, size_t index);

void csv_clear(struct csv *csv);
