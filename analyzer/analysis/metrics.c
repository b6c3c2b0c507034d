#include "analyzer/analysis/metrics.h"

#include "analyzer/analysis/memory_levels.h"
#include "analyzer/analysis/metrics.sql.h"
#include "analyzer/trace/checked.h"

#include <string.h>

struct metric *metrics_row(struct metrics *metrics, const char *kind, const char *name) {
    char *key = memory_format("%s %s", kind, name);
    bool added = false;
    struct metric *row =
        memory_check(map_put(&metrics->rows, key, strlen(key), sizeof *row, &added));
    if (added)
        *row = (struct metric){.kind = kind,
                               .name = (char *)map_key(row) + strlen(kind) + 1,
                               .last_unix_ns = UNKNOWN,
                               .live_bytes = UNKNOWN,
                               .peak_bytes = UNKNOWN};
    free(key);
    return row;
}

static void merge_custom(struct map *into, const struct custom_metric *from) {
    const char *name = map_key(from);
    bool added = false;
    struct custom_metric *custom =
        memory_check(map_put(into, name, strlen(name), sizeof *custom, &added));
    custom->sum += from->sum;
    custom->count += from->count;
    if (added) {
        custom->text = memory_copy_text(from->text);
    } else if (custom->text && (!from->text || strcmp(custom->text, from->text) != 0)) {
        free(custom->text);
        custom->text = NULL;
    }
}

static void merge_row(struct metric *into, const struct metric *from) {
    if (from->tally.failures &&
        (!into->tally.failures || from->tally.first_error < into->tally.first_error)) {
        free(into->error_message);
        into->error_message = memory_copy_text(from->error_message);
    }
    tally_merge(&into->tally, &from->tally);
    into->wall_ns += from->wall_ns;
    into->kernel_ns += from->kernel_ns;
    into->transfer_ns += from->transfer_ns;
    into->range_count += from->range_count;
    into->range_ns += from->range_ns;
    into->last_unix_ns = MAX(into->last_unix_ns, from->last_unix_ns);
    into->live_bytes = MAX(into->live_bytes, from->live_bytes);
    into->peak_bytes = MAX(into->peak_bytes, from->peak_bytes);
    MAP_EACH (const struct custom_metric, custom, &from->custom)
        merge_custom(&into->custom, custom);
}

void metrics_merge(struct metrics *into, const struct metrics *from) {
    MAP_EACH (const struct metric, row, &from->rows)
        merge_row(metrics_row(into, row->kind, row->name), row);
}

void metrics_clear(struct metrics *metrics) {
    MAP_EACH (struct metric, row, &metrics->rows) {
        tally_clear(&row->tally);
        free(row->error_message);
        MAP_EACH (struct custom_metric, custom, &row->custom)
            free(custom->text);
        map_clear(&row->custom);
    }
    map_clear(&metrics->rows);
}

/* A row while it is being filled. */
struct draft {
    struct metric *row;
    struct coverage wall;
    int64_t last_ns;
    bool is_host_only;
};

struct metrics_builder {
    const struct trace *trace;
    const struct tally_model *model;
    struct metrics *metrics;
    struct draft *names, *ranges; /* By index. */
    struct map waits;             /* name -> struct draft */
};

static struct draft *started(struct metrics_builder *builder, struct draft *draft, const char *kind,
                             const char *name) {
    if (!draft->row)
        *draft = (struct draft){metrics_row(builder->metrics, kind, name), .last_ns = UNKNOWN};
    return draft;
}

static struct draft *draft_of_activity(struct metrics_builder *builder,
                                       const struct activity *activity) {
    return started(builder, &builder->names[activity->by_name->index],
                   operation_kind_name(activity->kind), activity->name);
}

static struct draft *draft_of_range(struct metrics_builder *builder, const struct range *range) {
    return started(builder, &builder->ranges[range->index], "range", range->path);
}

static struct draft *draft_of_wait(struct metrics_builder *builder, const char *api) {
    void *draft = map_put(&builder->waits, api, strlen(api), sizeof(struct draft), NULL);
    return started(builder, memory_check(draft), "wait", api);
}

static void add_time(struct metric *row, enum operation_kind kind, int64_t duration_ns) {
    row->kernel_ns += kind == OPERATION_KERNEL ? (double)duration_ns : 0;
    row->transfer_ns += kind == OPERATION_COPY ? (double)duration_ns : 0;
}

static void add_to_draft(const struct metrics_builder *builder, struct draft *draft,
                         const struct operation *op) {
    tally_add(&draft->row->tally, builder->model, op);
    draft->last_ns = MAX(draft->last_ns, operation_submitted_ns(op));
    if (op->duration_ns != UNKNOWN) {
        coverage_add(&draft->wall, op->start_ns, op->end_ns);
        add_time(draft->row, op->site->activity->kind, op->duration_ns);
    }
}

static void add_operations(struct metrics_builder *builder, const operation_list *list) {
    ARRAY_EACH (op, *list) {
        add_to_draft(builder, draft_of_activity(builder, op->site->activity), op);
        for (const struct range *range = op->site->range; range; range = range->parent)
            add_to_draft(builder, draft_of_range(builder, range), op);
    }
}

/* Folded operations have no intervals, so each counts in full towards the wall time. */
static void add_rollups(struct metrics_builder *builder) {
    struct rollup_cursor cursor = rollups_begin(builder->trace);
    while (rollups_next(&cursor)) {
        const struct rollup *rollup = &cursor.rollup;
        struct draft *draft = draft_of_activity(builder, rollup->activity);
        tally_add_rollup(&draft->row->tally, builder->model, rollup);
        add_time(draft->row, rollup->activity->kind, rollup->timed.total_ns);
        draft->row->wall_ns += (double)rollup->timed.total_ns;
        draft->last_ns = MAX(draft->last_ns, rollup->interval.end_ns);
    }
}

/* Launches known only from counters count only for a kernel that is not on the timeline, since
 * they may be of other shapes. */
static void add_counted(struct metrics_builder *builder) {
    const struct launch_costs *costs = builder->model->costs;
    ARRAY_EACH (counted, costs->counted) {
        struct tally *tally = &draft_of_activity(builder, counted->activity)->row->tally;
        if (!tally->calls)
            tally_add_counted(tally, counted);
    }
}

static void add_elapsed(struct draft *draft, int64_t start_ns, int64_t end_ns) {
    tally_add_elapsed(&draft->row->tally, end_ns - start_ns);
    coverage_add(&draft->wall, start_ns, end_ns);
    draft->last_ns = MAX(draft->last_ns, start_ns);
}

static void add_ranges(struct metrics_builder *builder) {
    const struct trace *trace = builder->trace;
    bool all_work_is_seen = !trace->filter->kernel && trace->filter->device == UNKNOWN;
    int64_t total_ns = 0;
    sqlite3_stmt *row = session_query(trace->session, SQL_METRICS_RANGES, NO_VALUES);
    while (session_step(trace->session, row)) {
        struct interval open = {0};
        const struct range *range = checked_range(trace, row, &total_ns, &open);
        if (!range)
            continue;
        bool is_new = !builder->ranges[range->index].row;
        if (is_new && !all_work_is_seen)
            continue;
        struct draft *draft = draft_of_range(builder, range);
        draft->is_host_only |= is_new;
        draft->row->range_count++;
        draft->row->range_ns += (double)(open.end_ns - open.start_ns);
        if (draft->is_host_only)
            add_elapsed(draft, open.start_ns, open.end_ns);
    }
}

static void add_waits(struct metrics_builder *builder) {
    const struct trace *trace = builder->trace;
    ARRAY_EACH (call, trace->calls)
        if (call->site->call_kind == CALL_SYNC)
            add_elapsed(draft_of_wait(builder, call->site->api), call->start_ns, call->end_ns);
    sqlite3_stmt *row = session_query(trace->session, SQL_METRICS_FAILED_WAITS, NO_VALUES);
    while (session_step(trace->session, row) && column_text(row, 0))
        tally_merge(&draft_of_wait(builder, column_text(row, 0))->row->tally,
                    &(struct tally){.first_error = column_integer(row, 1),
                                    .failures = column_integer(row, 2)});
    row = session_query(trace->session, SQL_METRICS_FOLDED_WAITS, NO_VALUES);
    int64_t total = 0;
    while (session_step(trace->session, row) && column_text(row, 0)) {
        struct metric *wait = draft_of_wait(builder, column_text(row, 0))->row;
        int64_t calls = checked_amount(trace, sqlite3_column_int64(row, 1), &total);
        tally_merge(&wait->tally, &(struct tally){.calls = calls,
                                                  .estimated_calls = calls,
                                                  .estimated_ns = column_real(row, 2),
                                                  .failures = checked_amount(
                                                      trace, sqlite3_column_int64(row, 3), &total),
                                                  .first_error = column_integer(row, 4)});
        wait->wall_ns += column_real(row, 2);
    }
}

static struct custom_metric *custom_of(struct metric *row, const char *name) {
    return memory_check(
        map_put(&row->custom, name, strlen(name), sizeof(struct custom_metric), NULL));
}

static void add_custom_metrics(struct metrics_builder *builder) {
    const struct trace *trace = builder->trace;
    sqlite3_stmt *row = session_query(trace->session, SQL_METRICS_COUNTERS, NO_VALUES);
    while (session_step(trace->session, row)) {
        const struct activity *activity = trace_activity(trace, column_integer(row, 0));
        if (!activity || !column_text(row, 1) ||
            (filter_narrows(trace->filter) && !builder->names[activity->by_name->index].row))
            continue;
        struct custom_metric *counter =
            custom_of(draft_of_activity(builder, activity)->row, column_text(row, 1));
        counter->sum += column_real(row, 2);
        counter->count += column_real(row, 3);
    }
    row = session_query(trace->session, SQL_METRICS_TAGS, NO_VALUES);
    while (session_step(trace->session, row) && column_text(row, 0))
        MAP_EACH (struct metric, metric, &builder->metrics->rows) {
            struct custom_metric *tag = custom_of(metric, column_text(row, 0));
            free(tag->text);
            tag->text = memory_copy_text(column_text(row, 1));
        }
}

static void finish(const struct trace *trace, const struct memory_levels *memory,
                   const struct draft *draft) {
    struct metric *row = draft->row;
    if (!row)
        return;
    row->wall_ns += (double)draft->wall.total_ns;
    row->last_unix_ns = trace_unix_ns(trace, draft->last_ns);
    if (draft->last_ns != UNKNOWN) {
        struct memory_level level = memory_levels_at(memory, draft->last_ns);
        row->live_bytes = level.live_bytes;
        row->peak_bytes = level.peak_bytes;
    }
    if (!row->tally.failures)
        return;
    sqlite3_stmt *message = session_query(trace->session, SQL_METRICS_ERROR_MESSAGE,
                                          VALUES(value_integer(row->tally.first_error)));
    while (session_step(trace->session, message))
        row->error_message = memory_copy_text(column_text(message, 0));
}

struct metrics metrics_measure(const struct trace *trace, const struct tally_model *model,
                               const struct memory_levels *memory) {
    struct metrics metrics = {0};
    struct metrics_builder builder = {trace,
                                      model,
                                      &metrics,
                                      memory_zeroed(trace->names.count, sizeof(struct draft)),
                                      memory_zeroed(trace->ranges.count, sizeof(struct draft)),
                                      {0}};
    add_operations(&builder, &trace->operations);
    add_operations(&builder, &trace->untimed);
    add_rollups(&builder);
    add_counted(&builder);
    add_ranges(&builder);
    add_waits(&builder);
    add_custom_metrics(&builder);
    for (size_t i = 0; i < trace->names.count; i++)
        finish(trace, memory, &builder.names[i]);
    for (size_t i = 0; i < trace->ranges.count; i++)
        finish(trace, memory, &builder.ranges[i]);
    MAP_EACH (struct draft, draft, &builder.waits)
        finish(trace, memory, draft);
    map_clear(&builder.waits);
    free(builder.names);
    free(builder.ranges);
    return metrics;
}
