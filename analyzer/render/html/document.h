/* A report as the JSON that the page's scripts read. */
#pragma once

#include "analyzer/report/session_document.h"
#include "analyzer/text/json.h"

/* A string of users' text as people are to see it, with control characters spelled out. */
void document_write_text(struct json *json, const char *text);

/* The same for a text of several lines, as an array of them. NULL has none. */
void document_write_lines(struct json *json, const char *text);

/* The rest write members of an open object. */

/* The verdict, breakdown, findings and notes. `starts_ns` has the start of each session so far, and
 * the page's moments count from there. `session_number` is the report's own, from 1, or 0 for a
 * job's. */
void document_write_words(struct json *json, const struct report *report, const int64_t *starts_ns,
                          size_t session_number);

/* "sections", each with every column and at most `most_rows` rows. `session` is NULL for a job's
 * report; otherwise the kernels also get their histograms and launch shapes. */
void document_write_sections(struct json *json, const struct report *report,
                             const struct session_document *session, size_t most_rows);
