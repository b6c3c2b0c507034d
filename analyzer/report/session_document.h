/* Everything that the JSON report or the HTML page shows of one session, ready to be rendered. */
#pragma once

#include "analyzer/flame/stack_time.h"
#include "analyzer/report/report.h"
#include "analyzer/timeline/histograms.h"
#include "analyzer/timeline/timeline.h"

/* What a format needs beside the report. A bit set. */
enum document_parts { DOCUMENT_TABLES = 1 << 0, DOCUMENT_CHARTS = 1 << 1 };

/* It points into the reporter and the report, which must outlive it. */
struct session_document {
    const struct report *report;
    const struct trace_info *info;
    int64_t start_ns; /* Of the session. */
    bool has_gpu_work;

    /* With DOCUMENT_TABLES: */
    section_list tables;      /* All of them, whole, but for those as long as the run. */
    struct table operations;  /* The columns of `profiling_data`. Its rows are streamed. */
    bool has_more_operations; /* Than are streamed. */

    /* With DOCUMENT_CHARTS: */
    struct timeline timeline;
    struct call_tree stacks;
    const struct section *kernels; /* That of the report. If it is NULL, the next two are empty. */
    ARRAY(const struct histogram *) kernel_histograms; /* For each of its rows. Some are NULL. */
    struct section kernel_shapes;

    const struct trace *trace; /* Private, like the rest. */
    int64_t most_operations;
    struct histograms histograms;
};

struct session_document session_document_of(struct reporter *reporter, const struct report *report,
                                            enum document_parts parts, size_t most_operations,
                                            struct binary_cache *binaries);

/* Gives `sink` the first rows of `profiling_data`, which may be too many to hold. */
void session_document_stream_operations(const struct session_document *document, table_sink *sink,
                                        void *data);

void session_document_clear(struct session_document *document);
