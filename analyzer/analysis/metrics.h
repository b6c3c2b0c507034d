/* The rows of `performance_metrics`: totals for each operation name, range and kind of wait, in a
 * form that merges across sessions. */
#pragma once

#include "analyzer/analysis/memory_levels.h"
#include "analyzer/analysis/tally.h"

struct metric {
    const char *kind; /* kernel, copy, memset, graph, range or wait */
    char *name;
    struct tally tally;
    double wall_ns; /* The union in each session, summed. */
    double kernel_ns, transfer_ns;
    int64_t range_count; /* For a range: how often it was entered, and for how long. */
    double range_ns;
    int64_t last_unix_ns, live_bytes, peak_bytes; /* Each may be UNKNOWN. */
    char *error_message;                          /* Of `tally.first_error`, or NULL. */
    struct map custom;                            /* name -> struct custom_metric */
};

/* An imported counter, whose mean is `sum / count`, or a tag, whose count is 0. */
struct custom_metric {
    double sum, count;
    char *text; /* NULL if the sessions disagree. */
};

/* A zeroed one is empty. */
struct metrics {
    struct map rows; /* of struct metric */
};

struct metrics metrics_measure(const struct trace *trace, const struct tally_model *model,
                               const struct memory_levels *memory);

/* The row of this kind and name, added if absent. */
struct metric *metrics_row(struct metrics *metrics, const char *kind, const char *name);

/* Any order of merging gives the same result. */
void metrics_merge(struct metrics *into, const struct metrics *from);

void metrics_clear(struct metrics *metrics);
