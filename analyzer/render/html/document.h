/* A report as the JSON that the page's scripts read. Each function writes members of an object. */
#pragma once

#include "analyzer/report/report.h"

#include <stdio.h>

/* A JSON string of users' text as people are to see it, with control characters spelled out. */
void document_write_text(FILE *out, const char *text);

/* The same for a text of several lines, as an array of them. NULL has none. */
void document_write_lines(FILE *out, const char *text);

/* A JSON number, or null for UNKNOWN. */
void document_write_integer(FILE *out, int64_t integer);

/* The verdict, breakdown, findings and notes. `starts_ns` has the start of each session so far, and
 * the page's moments count from there. `session_number` is the report's own, from 1, or 0 for a
 * job's. */
void document_write_words(FILE *out, const struct report *report, const int64_t *starts_ns,
                          size_t session_number);

/* "sections", each with every column and at most `most_rows` rows. With the analysis of the
 * report's one session, kernels also get their histograms and launch shapes. */
void document_write_sections(FILE *out, const struct report *report, struct analysis *analysis,
                             size_t most_rows);
