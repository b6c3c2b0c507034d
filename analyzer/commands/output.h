/* Where a command's results go. */
#pragma once

#include "analyzer/input/inputs.h"
#include "analyzer/query/query.h"
#include "analyzer/render/rows.h"

/* A result that appears whole or not at all. */
struct output {
    FILE *stream;     /* Write here. */
    const char *path; /* NULL or "-" for standard output. */
};

/* Refuses a path that is one of the inputs, or any session. */
bool output_begin(struct output *output, const char *path, const struct inputs *inputs,
                  struct error *error);

/* Delivers it if `ok`, and otherwise throws it away. Returns whether it was delivered. */
bool output_end(struct output *output, bool ok, struct error *error);

/* Writes all the rows of a query. */
bool output_rows(FILE *out, struct query *query, enum row_format format, struct error *error);
