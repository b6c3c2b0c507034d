/* The formats of a report. Each only prints what it is given. */
#pragma once

#include "analyzer/job/job_report.h"
#include "analyzer/text/json.h"

#include <stdio.h>

enum { REPORT_WIDTH = 100 };

struct rendering {
    FILE *out;
    size_t most_rows;     /* Of each section, and of `profiling_data` in JSON. */
    size_t session_index; /* Of the one being added. */
    size_t session_count;
    void *state; /* The format's own, to free in `finish`. */
};

struct report_format {
    const char *name;
    size_t default_rows;
    enum document_parts parts; /* What `add_session` needs. */
    /* May be NULL. Called for each session in turn. */
    void (*add_session)(struct rendering *rendering, struct session_document *document);
    /* Always called last. After a failure, what was printed is thrown away. */
    void (*finish)(struct rendering *rendering, struct job_result *result);
};

extern const struct report_format FORMAT_text, FORMAT_markdown, FORMAT_json, FORMAT_html;

/* For other commands. `most_findings` 0 leaves only the verdict and the breakdown. */
void text_print_opening(const struct report *report, size_t most_findings, FILE *out);
void text_print_report(struct report *report, FILE *out);
void markdown_print_report(struct report *report, FILE *out);

/* Members of an open JSON object: a report's verdict, breakdown and notes; and
 * a table. */
void json_report_write_words(struct json *json, const struct report *report);
void json_report_write_table(struct json *json, const char *name, const struct table *table);
