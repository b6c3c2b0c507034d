#include "analyzer/timeline/detail.h"

#include "analyzer/text/words.h"
#include "analyzer/trace/sort.h"

enum { COARSE_GRAIN_NS = 100, FIRST_MERGE_NS = 10000, HOST_TO_DEVICE_MERGE = 100 };

/* More blocks than this take a browser too long to unpack, however well they compress. */
enum { MOST_BLOCKS = 4000000, MOST_CURVE_POINTS = 30000, MOST_KEPT_OPERATIONS = 1000 };

/* Spans among the `count` operations on each side of the moment will never be merged. */
static void keep_around(struct timeline_detail *detail, int64_t moment_ns, size_t count) {
    const operation_list *list = &detail->timeline->trace->operations;
    if (!list->count)
        return;
    size_t at = COUNT_BELOW(*list, moment_ns);
    const struct operation *first = &list->items[MIN(at - MIN(at, count), list->count - 1)];
    const struct operation *last = &list->items[MIN(at + count, list->count - 1)];
    intervals_add(&detail->kept, first->start_ns, last->start_ns);
    intervals_merge(&detail->kept);
}

static int64_t merge_ns_of(const struct timeline_detail *detail, enum lane_kind kind) {
    bool is_on_host = kind == LANE_CALLS || kind == LANE_OPERATORS;
    return is_on_host ? detail->merge_ns : detail->merge_ns / HOST_TO_DEVICE_MERGE;
}

/* Ranges and host calls can be dense where operations are few, so a row keeps at most four spans
 * unmerged for each operation near a highlight. */
struct row_cursor {
    const struct timeline_detail *detail;
    const span_list *row;
    int64_t merge_ns;
    size_t hint, kept_left;
};

static struct row_cursor cursor_begin(const struct timeline_detail *detail, const struct lane *lane,
                                      const span_list *row) {
    const operation_list *operations = &detail->timeline->trace->operations;
    struct row_cursor cursor = {detail, row, merge_ns_of(detail, lane->kind), 0, 0};
    ARRAY_EACH (kept, detail->kept.list)
        cursor.kept_left += 4 * (COUNT_BELOW(*operations, kept->end_ns + 1) -
                                 COUNT_BELOW(*operations, kept->start_ns));
    return cursor;
}

static bool stands_alone(struct row_cursor *cursor, const struct span *span) {
    const struct intervals *kept = &cursor->detail->kept;
    if (span->end_ns - span->start_ns >= cursor->merge_ns)
        return true;
    size_t at = intervals_seek(kept, &cursor->hint, span->start_ns);
    return cursor->kept_left && at < kept->list.count &&
           kept->list.items[at].start_ns <= span->start_ns;
}

/* The index after the last span of the block that starts at `first`. */
static size_t block_end(struct row_cursor *cursor, size_t first) {
    const struct span *spans = cursor->row->items;
    size_t end = first + 1;
    if (stands_alone(cursor, &spans[first])) {
        cursor->kept_left -= spans[first].end_ns - spans[first].start_ns < cursor->merge_ns;
        return end;
    }
    while (end < cursor->row->count &&
           spans[end].start_ns - spans[first].start_ns < cursor->merge_ns &&
           !stands_alone(cursor, &spans[end]))
        end++;
    return end;
}

struct span_counts {
    size_t blocks, merged_on_host, merged_on_device;
};

static struct span_counts count_spans(const struct timeline_detail *detail) {
    struct span_counts counts = {0};
    ARRAY_EACH (lane, detail->timeline->lanes) {
        ARRAY_EACH (row, lane->rows) {
            struct row_cursor cursor = cursor_begin(detail, lane, row);
            size_t *merged = cursor.merge_ns == detail->merge_ns ? &counts.merged_on_host
                                                                 : &counts.merged_on_device;
            for (size_t first = 0, end = 0; first < row->count; first = end, counts.blocks++) {
                end = block_end(&cursor, first);
                *merged += end - first > 1 ? end - first : 0;
            }
        }
    }
    return counts;
}

static bool merge_more(struct timeline_detail *detail) {
    struct interval extent = detail->timeline->extent;
    if (detail->merge_ns / HOST_TO_DEVICE_MERGE > extent.end_ns - extent.start_ns ||
        detail->merge_ns > INT64_MAX / 2)
        return false;
    detail->merge_ns = detail->merge_ns ? 2 * detail->merge_ns : FIRST_MERGE_NS;
    detail->has_links = false;
    return true;
}

/* Merges until at most this many blocks are left, or nothing more can merge. */
static void limit_blocks(struct timeline_detail *detail, size_t most_blocks) {
    while (count_spans(detail).blocks > most_blocks && merge_more(detail))
        ;
}

struct timeline_detail detail_begin(struct timeline *timeline, size_t budget_bytes) {
    struct timeline_detail detail = {.timeline = timeline, .grain_ns = 1, .has_links = true};
    /* Curves and highlights are not reduced later, so each gets only a small part of the budget. */
    size_t points = budget_bytes / 200 / MAX(timeline->trace->devices.count, 1);
    ARRAY_EACH (curve, timeline->curves)
        curve_thin(curve, MIN(MAX(points, 30), MOST_CURVE_POINTS));
    size_t kept = budget_bytes / 500 / MAX(timeline->highlights_ns.count, 1);
    ARRAY_EACH (moment_ns, timeline->highlights_ns)
        if (*moment_ns != UNKNOWN)
            keep_around(&detail, *moment_ns, MIN(kept, MOST_KEPT_OPERATIONS));
    limit_blocks(&detail, MOST_BLOCKS);
    return detail;
}

bool detail_reduce(struct timeline_detail *detail, double share) {
    /* Rounding and dropping links together never save four fifths. */
    bool is_far = share < 0.2;
    if (!is_far && detail->grain_ns < COARSE_GRAIN_NS) {
        detail->grain_ns = COARSE_GRAIN_NS;
        return true;
    }
    if (!is_far && detail->has_links) {
        detail->has_links = false;
        return true;
    }
    size_t blocks = count_spans(detail).blocks;
    double wanted = (double)blocks * share * (detail->grain_ns < COARSE_GRAIN_NS ? 2 : 0.9);
    detail->grain_ns = COARSE_GRAIN_NS;
    if (!merge_more(detail))
        return false;
    limit_blocks(detail, (size_t)wanted);
    return true;
}

char *detail_describe(const struct timeline_detail *detail) {
    if (detail->grain_ns == 1 && detail->has_links)
        return NULL;
    struct span_counts counts = count_spans(detail);
    char *text = memory_format("Detail was reduced to keep this file small.");
    if (detail->grain_ns > 1)
        words_append(&text, " Times are rounded to %s.",
                     words_duration((double)detail->grain_ns).text);
    if (!detail->has_links)
        words_append(&text, " Operations are not linked to their calls.");
    if (counts.merged_on_host)
        words_append(&text, " Host calls and operators shorter than %s are merged into blocks.",
                     words_duration((double)detail->merge_ns).text);
    if (counts.merged_on_device)
        words_append(&text, " Operations, gaps and ranges shorter than %s are merged into blocks.",
                     words_duration((double)merge_ns_of(detail, LANE_STREAM)).text);
    words_append(&text, " The findings and tables use every row. For full detail, report on a part "
                        "of the run with --since and --until.");
    return text;
}

void detail_clear(struct timeline_detail *detail) {
    ARRAY_FREE(detail->kept.list);
}

static struct drawn_span merge(const struct span *spans, size_t count, int64_t *style_ns) {
    struct drawn_span block = {.start_ns = spans->start_ns, .count = count, .style = spans->style};
    struct coverage coverage = {0};
    for (const struct span *span = spans; span < spans + count; span++) {
        coverage_add(&coverage, span->start_ns, span->end_ns);
        style_ns[span->style] =
            MIN(style_ns[span->style] + (span->end_ns - span->start_ns), INT64_MAX / 4);
        if (style_ns[span->style] > style_ns[block.style])
            block.style = span->style;
    }
    for (size_t i = 0; i < count; i++)
        style_ns[spans[i].style] = 0;
    block.end_ns = coverage.reach_ns;
    block.busy_ns = coverage.total_ns;
    return block;
}

void detail_visit(const struct timeline_detail *detail, const struct lane *lane,
                  const span_list *row, void (*visit)(const struct drawn_span *block, void *data),
                  void *data) {
    const struct timeline *timeline = detail->timeline;
    struct row_cursor cursor = cursor_begin(detail, lane, row);
    int64_t *style_ns = memory_zeroed(timeline->styles.count, sizeof *style_ns);
    for (size_t first = 0, end = 0; first < row->count; first = end) {
        const struct span *span = &row->items[first];
        end = block_end(&cursor, first);
        struct drawn_span block = merge(span, end - first, style_ns);
        if (block.count == 1 && span->operation)
            block.operation = &timeline->trace->operations.items[span->operation - 1];
        visit(&block, data);
    }
    free(style_ns);
}
