/* Finds the table in Nsight Compute's output, and sorts its cells by launch and metric. */
#pragma once

#include "analyzer/import/read/file_reader.h"
#include "analyzer/import/staging/staging.h"

/* Whether the file's start shows the header, or the messages that ncu prints before it. */
bool ncu_table_recognise(const struct file_reader *file);

/* Creates and fills the tables of ncu_rows.h. `marks` gets the set of `enum decimal_mark` that the
 * file's numbers show. */
bool ncu_table_read(struct file_reader *file, struct staging *staging, unsigned *marks,
                    struct error *error);
