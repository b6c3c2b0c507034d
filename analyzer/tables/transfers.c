/* The tables of operations that are not kernels. */
#include "analyzer/tables/definition.h"

#include "analyzer/analysis/totals.h"

static const struct column TRANSFERS[] = {
    SESSION_COLUMN,
    {"operation", COLUMN_TEXT, "operation", "Such as `memcpy HtoD` or `memset`"},
    {"host_memory", COLUMN_TEXT, "host memory", "`pageable`, `pinned` or `managed`, if any"},
    {"count", COLUMN_COUNT, "calls", "How many, exactly"},
    {"bytes", COLUMN_BYTES, "bytes", "Their bytes, exactly"},
    {"total_time_ms", COLUMN_MS, "total", "Their time on the stream, any untimed ones estimated"},
    {"total_error_ms", COLUMN_MS, "+/-", "A 95% bound on an estimate's error"},
    {"gbps", COLUMN_REAL, "GB/s",
     "Timed bytes over their time. Pageable and blocking copies include host work"},
};

static void compute_transfers(struct analysis *analysis, struct table *table) {
    struct map groups = {0};
    const struct totals *totals = analysis_totals(analysis);
    ARRAY_EACH (shape, totals->shapes) {
        const struct activity *activity = shape->activity;
        const char *key[] = {activity->name, activity_host_memory(activity)};
        if (shape->tally.calls &&
            (activity->kind == OPERATION_COPY || activity->kind == OPERATION_MEMSET))
            tally_merge(memory_check(map_put(&groups, key, sizeof key, sizeof(struct tally), NULL)),
                        &shape->tally);
    }
    MAP_EACH (struct tally, tally, &groups) {
        const char *const *key = map_key(tally);
        /* ROCm's traces give a memset no size. */
        bool is_sized = tally->bytes || analysis_trace(analysis)->info.is_recorded;
        table_add(table, VALUES(value_text(key[0]), value_text(key[1]), value_integer(tally->calls),
                                value_integer(is_sized ? tally->bytes : UNKNOWN),
                                value_ms(tally_total_ns(tally)), value_ms(tally_error_ns(tally)),
                                value_real(tally_gbps(tally))));
        tally_clear(tally);
    }
    map_clear(&groups);
}

const struct table_definition TABLE_transfers = {"transfers",
                                                 "One row for each kind of copy or memset.",
                                                 TABLE_COLUMNS(TRANSFERS),
                                                 .compute = compute_transfers,
                                                 .sort_by = "total_time_ms",
                                                 .title = "Copies and memsets"};

static const struct column GRAPH_LAUNCHES[] = {
    SESSION_COLUMN,
    {"graph_id", COLUMN_INTEGER, "graph", "The graph"},
    {"device", COLUMN_INTEGER, NULL, "The device's ordinal"},
    {"count", COLUMN_COUNT, "replays", "How often it was launched"},
    {"total_time_ms", COLUMN_MS, "total", "Their time, any untimed ones estimated"},
    {"total_error_ms", COLUMN_MS, "+/-", "A 95% bound on an estimate's error"},
    {"average_time_ms", COLUMN_MS, "mean", "Of the timed ones"},
    {"max_time_ms", COLUMN_MS, "max", "The longest"},
};

static void compute_graph_launches(struct analysis *analysis, struct table *table) {
    const struct totals *totals = analysis_totals(analysis);
    ARRAY_EACH (shape, totals->shapes) {
        const struct tally *tally = &shape->tally;
        if (tally->calls && shape->activity->kind == OPERATION_GRAPH)
            table_add(table, VALUES(value_integer(shape->activity->graph_id),
                                    value_integer(shape->activity->device->number),
                                    value_integer(tally->calls), value_ms(tally_total_ns(tally)),
                                    value_ms(tally_error_ns(tally)), value_ms(tally_mean_ns(tally)),
                                    value_ms(tally_max_ns(tally))));
    }
}

const struct table_definition TABLE_graph_launches = {
    "graph_launches",
    "One row for each graph whose replays were timed whole.",
    TABLE_COLUMNS(GRAPH_LAUNCHES),
    .compute = compute_graph_launches,
    .sort_by = "total_time_ms",
    .title = "Graphs"};
