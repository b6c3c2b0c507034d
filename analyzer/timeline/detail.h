/* How much of a timeline is kept, when all of it would be too much.
 *
 * Detail goes in this order: times are rounded, operations lose the link to their calls, and then
 * short neighbours merge into blocks, on the host long before on the device. Spans around the
 * timeline's highlights never merge. */
#pragma once

#include "analyzer/timeline/timeline.h"

struct timeline_detail {
    const struct timeline *timeline;
    int64_t grain_ns; /* Times are rounded to this. */
    bool has_links;
    int64_t merge_ns; /* Host calls shorter than this merge, into blocks of about this length. */
    struct intervals kept; /* Private. */
};

/* The most detail worth trying for an output of this size. Thins the timeline's curves to suit. */
struct timeline_detail detail_begin(struct timeline *timeline, size_t budget_bytes);

/* Takes the next step, which aims at this share of the size. False when nothing is left to lose. */
bool detail_reduce(struct timeline_detail *detail, double share);

/* Sentences on what was given up, for the caller to free. NULL if nothing was. */
char *detail_describe(const struct timeline_detail *detail);

void detail_clear(struct timeline_detail *detail);

/* One span, or several that were merged. */
struct drawn_span {
    int64_t start_ns, end_ns;
    int64_t busy_ns; /* The union of its spans. */
    size_t count;
    uint32_t style;                    /* That which takes most time. */
    const struct operation *operation; /* If it is exactly one timed operation. */
};

/* Visits a row's blocks in order of start. */
void detail_visit(const struct timeline_detail *detail, const struct lane *lane,
                  const span_list *row, void (*visit)(const struct drawn_span *block, void *data),
                  void *data);
