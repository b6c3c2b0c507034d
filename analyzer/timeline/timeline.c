#include "analyzer/timeline/timeline.h"

#include "analyzer/analysis/idle.h"
#include "analyzer/text/words.h"
#include "analyzer/timeline/timeline.sql.h"
#include "analyzer/trace/checked.h"
#include "analyzer/trace/rollups.h"
#include "analyzer/trace/sort.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Gives each span the index of its style, which is worded once for all spans that are alike. */
struct styler {
    struct timeline *timeline;
    struct abbreviations *short_names;
    struct map indices; /* struct style_key -> uint32_t */
};

/* What tooltips say of a caller. Each text may be NULL. */
struct origin {
    const char *location, *operator_name, *shapes, *pass;
};

struct style_key {
    const void *category, *subject, *note;
    struct origin origin;
    int64_t thread, flags;
};

static const struct {
    int32_t flag;
    const char *note;
} FLAG_NOTES[] = {
    {OPERATION_FIRST_LAUNCH, "A first launch, which may include set-up."},
    {OPERATION_IDLE_STREAM, "On an idle stream, so it may include launch latency."},
    {OPERATION_INTERLEAVED, "May include another thread's work."},
    {OPERATION_IN_GRAPH, "A node of a graph."},
    {OPERATION_PENDING, "Had not finished at the last commit. When it started is not known."},
    {OPERATION_SUSPECT, "Not known to have finished when a sticky error struck."},
};

/* Returns the style if it is new, for the caller to fill. */
static struct style *find(struct styler *styler, const struct style_key *key, uint32_t *index) {
    struct timeline *timeline = styler->timeline;
    bool added = false;
    uint32_t *slot =
        memory_check(map_put(&styler->indices, key, sizeof *key, sizeof *slot, &added));
    if (added) {
        *slot = (uint32_t)timeline->styles.count;
        ARRAY_PUSH(timeline->styles,
                   (struct style){.category = key->category, .thread = key->thread});
    }
    *index = *slot;
    return added ? &timeline->styles.items[*slot] : NULL;
}

static void add_fact(char **facts, const char *prefix, const char *text) {
    if (text)
        words_append(facts, "%s%s%s", *facts ? "\n" : "", prefix, text);
}

static struct origin origin_of(const struct caller *caller) {
    return caller ? (struct origin){caller->location, caller->operator_name, caller->shapes,
                                    caller->is_backward ? "backward pass" : NULL}
                  : (struct origin){0};
}

static void add_origin(char **facts, struct origin origin) {
    add_fact(facts, "from ", origin.location);
    if (!origin.location || !origin.operator_name || !strstr(origin.location, origin.operator_name))
        add_fact(facts, "operator ", origin.operator_name);
    add_fact(facts, "input shapes ", origin.shapes);
    add_fact(facts, "in the ", origin.pass);
}

static void set_facts(struct styler *styler, struct style *style, char *facts) {
    style->facts = text_pool_add(&styler->timeline->texts, facts);
    free(facts);
}

static const char *category_of(const struct operation *op) {
    const struct activity *activity = op->site->activity;
    if (op->duration_ns == UNKNOWN)
        return "fault";
    return activity->is_communication ? "communication" : operation_kind_name(activity->kind);
}

static char *describe_activity(const struct activity *activity) {
    const struct launch_shape *shape = &activity->shape;
    char *facts = NULL;
    if (shape->grid[0] != UNKNOWN) {
        words_append(&facts, "grid %s, block %s", words_extent(shape->grid).text,
                     words_extent(shape->block).text);
        if (shape->registers != UNKNOWN)
            words_append(&facts, ", %" PRId64 " registers", shape->registers);
        if (!isnan(activity->occupancy))
            words_append(&facts, ", occupancy %s", words_share(activity->occupancy).text);
    } else if (activity->source_memory && activity->target_memory) {
        words_append(&facts, "%s to %s memory", activity->source_memory, activity->target_memory);
    }
    return facts;
}

static uint32_t styler_operation(struct styler *styler, const struct operation *op) {
    const struct site *site = op->site;
    const struct activity *activity = site->activity;
    const char *range = site->range ? site->range->family->label : NULL;
    struct style_key key = {category_of(op),         activity->by_shape, range,
                            origin_of(site->caller), site->thread,       0};
    for (size_t i = 0; i < COUNT_OF(FLAG_NOTES); i++)
        key.flags |= op->flags & FLAG_NOTES[i].flag;
    uint32_t index = 0;
    struct style *style = find(styler, &key, &index);
    if (!style)
        return index;
    style->name = activity->name;
    style->label = abbreviations_get(styler->short_names, activity->name);
    char *facts = describe_activity(activity);
    add_origin(&facts, key.origin);
    add_fact(&facts, "in ", range);
    for (size_t i = 0; i < COUNT_OF(FLAG_NOTES); i++)
        add_fact(&facts, "", key.flags & FLAG_NOTES[i].flag ? FLAG_NOTES[i].note : NULL);
    set_facts(styler, style, facts);
    return index;
}

/* Texts are compared by address. `note` is a sentence; it and `caller` may be NULL. */
static uint32_t styler_plain(struct styler *styler, const char *category, const char *name,
                             const struct caller *caller, const char *note) {
    uint32_t index = 0;
    struct style *style = find(
        styler, &(struct style_key){category, name, note, origin_of(caller), UNKNOWN, 0}, &index);
    if (style) {
        char *facts = NULL;
        style->name = style->label = name;
        add_origin(&facts, origin_of(caller));
        add_fact(&facts, "", note);
        set_facts(styler, style, facts);
    }
    return index;
}

static uint32_t styler_gap(struct styler *styler, const struct idle_gap *gap) {
    if (2 * gap->unobserved_ns > gap->end_ns - gap->start_ns)
        return styler_plain(styler, "unobserved", "not timed", NULL,
                            "Work that was not timed may have run here.");
    return styler_plain(styler, idle_cause_name(gap->main_cause), idle_cause_label(gap->main_cause),
                        NULL, "The device is idle, and this is the largest cause.");
}

enum { MOST_LANES = 512, MOST_ROWS = 24 };

struct lane_key {
    int64_t kind;
    const struct device *device;
    int64_t number;
};

struct timeline_builder {
    const struct trace *trace;
    struct styler styler;
    struct map lanes; /* A span_list for each lane_key, in any order. */
};

static span_list *spans_of(struct timeline_builder *builder, enum lane_kind kind,
                           const struct device *device, int64_t number) {
    struct lane_key key = {kind, device, number};
    span_list *spans = map_get(&builder->lanes, &key, sizeof key);
    if (spans)
        return spans;
    if (map_count(&builder->lanes) >= MOST_LANES && number != UNKNOWN)
        key.number = OTHER_LANES;
    return memory_check(map_put(&builder->lanes, &key, sizeof key, sizeof *spans, NULL));
}

static void add(span_list *spans, struct span span) {
    ARRAY_PUSH(*spans, span);
}

static span_list *stream_of(struct timeline_builder *builder, const struct operation *op) {
    return spans_of(builder, LANE_STREAM, op->site->activity->device, op->site->stream);
}

static void add_launch(struct timeline_builder *builder, const struct operation *op) {
    const struct site *site = op->site;
    if (op->call_ns == UNKNOWN || op->flags & OPERATION_REFUSED)
        return;
    uint32_t style = styler_plain(&builder->styler, operation_was_awaited(op) ? "wait" : "launch",
                                  site->api ? site->api : "launch", site->caller, NULL);
    add(spans_of(builder, LANE_CALLS, NULL, site->thread),
        (struct span){op->call_ns, op->return_ns, style, 0});
}

static void add_timed(struct timeline_builder *builder) {
    const struct trace *trace = builder->trace;
    struct idle_walk walk = idle_walk_begin(trace, NULL);
    while (idle_walk_next(&walk)) {
        const struct operation *op = walk.operation;
        if (walk.has_gap)
            add(spans_of(builder, LANE_IDLE, op->site->activity->device, UNKNOWN),
                (struct span){walk.gap.start_ns, walk.gap.end_ns,
                              styler_gap(&builder->styler, &walk.gap), 0});
        add(stream_of(builder, op),
            (struct span){op->start_ns, op->end_ns, styler_operation(&builder->styler, op),
                          (uint32_t)(op - trace->operations.items + 1)});
        add_launch(builder, op);
    }
}

/* Of a stream's unfinished operations only the first is drawn: the rest wait behind it. */
static void add_untimed(struct timeline_builder *builder) {
    int64_t end_ns = builder->trace->lifetime.end_ns;
    ARRAY_EACH (op, builder->trace->untimed) {
        add_launch(builder, op);
        if (!(op->flags & (OPERATION_PENDING | OPERATION_SUSPECT)) || op->call_ns == UNKNOWN)
            continue;
        span_list *spans = stream_of(builder, op);
        const struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
        int64_t start_ns = last ? MAX(last->end_ns, op->call_ns) : op->call_ns;
        if (!last || last->operation)
            add(spans, (struct span){start_ns, MAX(end_ns, start_ns),
                                     styler_operation(&builder->styler, op), 0});
    }
}

static void add_rollups(struct timeline_builder *builder) {
    struct rollup_cursor cursor = rollups_begin(builder->trace);
    while (rollups_next(&cursor)) {
        struct interval interval = cursor.rollup.interval;
        span_list *spans = spans_of(builder, LANE_ROLLUPS, cursor.rollup.activity->device, UNKNOWN);
        size_t last = spans->count - 1;
        if (spans->count && interval.start_ns <= spans->items[last].end_ns)
            spans->items[last].end_ns = MAX(spans->items[last].end_ns, interval.end_ns);
        else
            add(spans,
                (struct span){interval.start_ns, interval.end_ns,
                              styler_plain(&builder->styler, "unobserved", "summarised", NULL,
                                           "Operations here were only counted, or were "
                                           "folded to save space. The tables include them."),
                              0});
    }
}

/* From a row that starts with a thread, a start and a duration, which is NULL if it never ended. */
static void add_row(struct timeline_builder *builder, enum lane_kind kind, sqlite3_stmt *row,
                    uint32_t style) {
    const struct trace *trace = builder->trace;
    int64_t start_ns = checked_moment(trace, column_integer(row, 1));
    int64_t duration_ns = checked_amount(trace, column_integer(row, 2), &(int64_t){0});
    if (start_ns == UNKNOWN)
        return;
    int64_t end_ns =
        duration_ns == UNKNOWN ? MAX(trace->lifetime.end_ns, start_ns) : start_ns + duration_ns;
    add(spans_of(builder, kind, NULL, column_integer(row, 0)),
        (struct span){start_ns, end_ns, style, 0});
}

static void add_calls(struct timeline_builder *builder) {
    const struct trace *trace = builder->trace;
    sqlite3_stmt *row = session_query(trace->session, SQL_TIMELINE_CALLS, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t kind = column_integer(row, 3);
        const struct caller *caller = trace_caller(trace, column_integer(row, 5));
        const char *fault = text_pool_add(&builder->styler.timeline->texts, column_text(row, 6));
        const char *category = fault                                        ? "fault"
                               : kind == CALL_PROFILER                      ? "profiler"
                               : kind == CALL_SYNC                          ? "wait"
                               : kind == CALL_ALLOCATE || kind == CALL_FREE ? "allocate"
                                                                            : "call";
        const char *name =
            caller && caller->api ? caller->api : trace_name(trace, column_integer(row, 4));
        name = name ? name : "call";
        add_row(builder, LANE_CALLS, row,
                styler_plain(&builder->styler, category, name, caller, fault));
    }
}

static void add_ranges(struct timeline_builder *builder) {
    const struct trace *trace = builder->trace;
    sqlite3_stmt *row = session_query(trace->session, SQL_TIMELINE_RANGES, NO_VALUES);
    while (session_step(trace->session, row)) {
        const struct range *range = trace_range(trace, column_integer(row, 4));
        bool is_operator = column_integer(row, 3) == RANGE_OPERATOR;
        const char *note = column_integer(row, 2) == UNKNOWN ? "Never ended." : NULL;
        if (range)
            add_row(builder, is_operator ? LANE_OPERATORS : LANE_RANGES, row,
                    styler_plain(&builder->styler, is_operator ? "operator" : "range", range->name,
                                 NULL, note));
    }
}

static int compare_longest_first(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return a->end_ns != b->end_ns ? COMPARE(b->end_ns, a->end_ns) : COMPARE(a->style, b->style);
}

/* Of spans that start together, the outermost comes first. */
static void sort_spans(span_list *spans) {
    SORT_BY_KEY(*spans);
    for (size_t first = 0, end = 0; first < spans->count; first = end) {
        while (end < spans->count && spans->items[end].start_ns == spans->items[first].start_ns)
            end++;
        if (end - first > 1)
            qsort(&spans->items[first], end - first, sizeof *spans->items, compare_longest_first);
    }
}

/* Neighbours on a stream often overlap a little, which is not worth a second row. */
static bool fits(const struct lane *lane, const span_list *row, const struct span *span) {
    int64_t slack_ns = lane->kind == LANE_STREAM ? (span->end_ns - span->start_ns) / 2 : 0;
    return row->items[row->count - 1].end_ns <= span->start_ns + slack_ns;
}

/* The nodes of one graph launch all name the same call. */
static bool repeats_call(const struct lane *lane, const span_list *spans, const struct span *span) {
    return lane->kind == LANE_CALLS && span > spans->items && span[-1].start_ns == span->start_ns &&
           compare_longest_first(span - 1, span) == 0;
}

static const char *name_of_lane(struct timeline *timeline, const struct lane_key *key) {
    struct session *session = timeline->trace->session;
    sqlite3_stmt *row =
        key->device
            ? session_query(session, SQL_NAME_OF_STREAM,
                            VALUES(value_integer(key->number), value_integer(key->device->number)))
            : session_query(session, SQL_NAME_OF_THREAD, VALUES(value_integer(key->number)));
    const char *name = NULL;
    while (session_step(session, row))
        name = text_pool_add(&timeline->texts, column_text(row, 0));
    return name;
}

static void add_lane(struct timeline *timeline, span_list *spans) {
    const struct lane_key *key = map_key(spans);
    struct lane lane = {
        .kind = (enum lane_kind)key->kind, key->device, key->number, name_of_lane(timeline, key)};
    sort_spans(spans);
    ARRAY_EACH (span, *spans) {
        if (repeats_call(&lane, spans, span))
            continue;
        size_t row = 0;
        while (row < MIN(lane.rows.count, MOST_ROWS - 1) &&
               !fits(&lane, &lane.rows.items[row], span))
            row++;
        if (row == lane.rows.count)
            ARRAY_PUSH(lane.rows, (span_list){0});
        add(&lane.rows.items[row], *span);
        timeline->span_count++;
        timeline->extent.start_ns = MIN(timeline->extent.start_ns, span->start_ns);
        timeline->extent.end_ns = MAX(timeline->extent.end_ns, span->end_ns);
    }
    ARRAY_FREE(*spans);
    ARRAY_PUSH(timeline->lanes, lane);
}

static int compare_lanes(const void *left, const void *right) {
    const struct lane *a = left, *b = right;
    if (a->device != b->device)
        return COMPARE(a->device ? a->device->index : SIZE_MAX,
                       b->device ? b->device->index : SIZE_MAX);
    int by_kind = COMPARE(a->kind, b->kind), by_number = COMPARE(a->number, b->number);
    if (a->device)
        return by_kind ? by_kind : by_number;
    return by_number ? by_number : by_kind;
}

struct timeline timeline_of(const struct trace *trace, struct abbreviations *short_names) {
    struct timeline timeline = {.trace = trace, .extent = {INT64_MAX, INT64_MIN}};
    struct timeline_builder builder = {
        .trace = trace, .styler = {.timeline = &timeline, .short_names = short_names}};
    add_timed(&builder);
    add_untimed(&builder);
    add_rollups(&builder);
    add_calls(&builder);
    add_ranges(&builder);
    MAP_EACH (span_list, spans, &builder.lanes)
        add_lane(&timeline, spans);
    timeline.curves = curves_of(trace);
    ARRAY_SORT(timeline.lanes, compare_lanes);
    if (!timeline.span_count)
        timeline.extent = trace->selection;
    timeline.origin_ns = trace->lifetime.start_ns;
    timeline.view = (struct interval){MIN(timeline.extent.start_ns, trace->selection.start_ns),
                                      MAX(timeline.extent.end_ns, trace->selection.end_ns)};
    map_clear(&builder.lanes);

    map_clear(&builder.styler.indices);
    return timeline;
}

void timeline_clear(struct timeline *timeline) {
    ARRAY_EACH (lane, timeline->lanes) {
        ARRAY_EACH (row, lane->rows)
            ARRAY_FREE(*row);
        ARRAY_FREE(lane->rows);
    }
    ARRAY_FREE(timeline->lanes);
    ARRAY_FREE(timeline->styles);
    ARRAY_FREE(timeline->highlights_ns);
    curves_clear(&timeline->curves);
    text_pool_clear(&timeline->texts);
}
