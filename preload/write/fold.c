#include "preload/write/fold.h"

#include "preload/base/size_quota.h"
#include "preload/write/fold.sql.h"
#include "schema/distribution.h"
#include "schema/store.h"

#include <stdlib.h>

enum { MIN_FOLDED_ROWS = 16 };

/* First the aggregates that fold.sql needs and SQLite lacks. `squared_deviations` and `histogram`
 * take a duration, or the count, total, squared deviations and histogram of a roll-up. `any_bits`
 * is a bitwise or. Each gives NULL for no values. */

static bool add_rollup(struct distribution *into, sqlite3_value **columns) {
    struct distribution from = {.count = sqlite3_value_int64(columns[0]),
                                .total_ns = sqlite3_value_int64(columns[1]),
                                .squared_deviations = sqlite3_value_double(columns[2])};
    const void *histogram = sqlite3_value_blob(columns[3]);
    return distribution_merge(into, &from) &&
           distribution_decode(into, histogram, sqlite3_value_bytes(columns[3]));
}

static void add_durations(sqlite3_context *context, int count, sqlite3_value **values) {
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    struct distribution *sum = sqlite3_aggregate_context(context, sizeof *sum);
    if (!sum || !(count == 1 ? distribution_add(sum, sqlite3_value_int64(values[0]))
                             : add_rollup(sum, values)))
        sqlite3_result_error_nomem(context);
}

static void finish_deviations(sqlite3_context *context) {
    struct distribution *sum = sqlite3_aggregate_context(context, 0);
    if (sum && sum->count)
        sqlite3_result_double(context, sum->squared_deviations);
    if (sum)
        distribution_clear(sum);
}

static void finish_histogram(sqlite3_context *context) {
    struct distribution *sum = sqlite3_aggregate_context(context, 0);
    size_t size = 0;
    void *bytes = sum && sum->count ? distribution_encode(sum, &size) : NULL;
    if (bytes)
        sqlite3_result_blob64(context, bytes, size, free);
    if (sum)
        distribution_clear(sum);
}

static void add_bits(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    int64_t *bits = sqlite3_value_type(values[0]) == SQLITE_NULL
                        ? NULL
                        : sqlite3_aggregate_context(context, sizeof *bits);
    if (bits)
        *bits |= sqlite3_value_int64(values[0]);
}

static void finish_bits(sqlite3_context *context) {
    const int64_t *bits = sqlite3_aggregate_context(context, 0);
    if (bits)
        sqlite3_result_int64(context, *bits);
}

void fold_prepare(struct session *session) {
    sqlite3 *database = session_database(session);
    sqlite3_create_function(database, "squared_deviations", -1, SQLITE_UTF8, NULL, NULL,
                            add_durations, finish_deviations);
    sqlite3_create_function(database, "histogram", -1, SQLITE_UTF8, NULL, NULL, add_durations,
                            finish_histogram);
    sqlite3_create_function(database, "any_bits", 1, SQLITE_UTF8, NULL, NULL, add_bits,
                            finish_bits);
}

/* Replaces the rows up to `last_id` by what `summarise` makes of them. */
static void replace(const struct fold_state *fold, struct session *session, int64_t last_id,
                    const char *summarise, const char *drop) {
    session_run(session, summarise, VALUES(value_integer(last_id), value_integer(fold->width_ns)));
    session_run(session, drop, VALUES(value_integer(last_id)));
}

struct busy_interval {
    int64_t device, start_ns, end_ns, busy_ns;
};

static void store_busy(struct session *session, const struct busy_interval *busy) {
    if (busy->busy_ns)
        STORE_ROW(session, device_rollup_row, .device = busy->device, .start_ns = busy->start_ns,
                  .end_ns = busy->end_ns, .busy_ns = busy->busy_ns);
}

/* Time before the end of what was folded earlier is never counted again, so streams that overlap
 * across a fold can make this a little low, but never high. */
static void fold_busy_time(struct fold_state *fold, struct session *session, int64_t last_id) {
    struct busy_interval busy = {0};
    sqlite3_stmt *row = session_query(session, SQL_FOLD_INTERVALS, VALUES(value_integer(last_id)));
    while (session_step(session, row)) {
        int64_t device = column_integer(row, 0), end_ns = column_integer(row, 2);
        int64_t *until_ns = &fold->busy_until_ns[device % DEVICE_LIMIT];
        int64_t start_ns = MAX(column_integer(row, 1), *until_ns);
        if (end_ns <= start_ns)
            continue;
        if (!busy.busy_ns || device != busy.device ||
            start_ns / fold->width_ns != busy.start_ns / fold->width_ns) {
            store_busy(session, &busy);
            busy = (struct busy_interval){.device = device, .start_ns = start_ns};
        }
        busy.busy_ns += end_ns - start_ns;
        busy.end_ns = *until_ns = end_ns;
    }
    store_busy(session, &busy);
}

static void thin_series(const struct fold_state *fold, struct session *session, int64_t from_ns) {
    const char *const steps[] = {SQL_THIN_LEVELS, SQL_MERGE_CPU_SAMPLES, SQL_THIN_CPU_SAMPLES,
                                 SQL_MERGE_GPU_SAMPLES, SQL_THIN_GPU_SAMPLES};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        session_run(session, steps[i],
                    VALUES(value_integer(from_ns), value_integer(fold->until_ns),
                           value_integer(fold->width_ns)));
}

int64_t fold_fraction_of_rows(struct session *session, int64_t max_rows) {
    int64_t rows = session_run(session, SQL_MOST_ROWS, VALUES(value_integer(4 * max_rows)));
    return MAX(rows / 4, MIN_FOLDED_ROWS);
}

bool fold_drop_excess_dependencies(struct session *session, int64_t max_rows) {
    session_run(session, SQL_DROP_EXCESS_DEPENDENCIES, VALUES(value_integer(max_rows)));
    return sqlite3_changes(session_database(session)) > 0;
}

bool fold_oldest(struct fold_state *fold, struct session *session, int64_t max_rows) {
    int64_t until_ns = UNKNOWN, from_ns = fold->until_ns;
    for (int64_t rows = max_rows; until_ns == UNKNOWN && rows >= MIN_FOLDED_ROWS; rows /= 4)
        until_ns = session_run(session, SQL_FOLD_HORIZON,
                               VALUES(value_integer(rows), value_integer(from_ns)));
    if (until_ns == UNKNOWN)
        return false;
    fold->until_ns = MAX(until_ns, from_ns);
    const struct value limits[] = {value_integer(max_rows), value_integer(fold->until_ns)};
    int64_t last_id = session_run(session, SQL_FOLD_LAST_OPERATION, limits, COUNT_OF(limits));
    fold_busy_time(fold, session, last_id);
    session_run(session, SQL_FOLD_DROP_LIBRARY_CALLS, VALUES(value_integer(last_id)));
    session_run(session, SQL_FOLD_UNLINK_LIBRARY_CALLS, VALUES(value_integer(last_id)));
    replace(fold, session, last_id, SQL_FOLD_OPERATIONS, SQL_FOLD_DROP_OPERATIONS);
    replace(fold, session, session_run(session, SQL_FOLD_LAST_CALL, limits, COUNT_OF(limits)),
            SQL_FOLD_CALLS, SQL_FOLD_DROP_CALLS);
    session_run(session, SQL_FOLD_DROP_RANGES, limits, COUNT_OF(limits));
    session_run(session, SQL_FOLD_DROP_DEPENDENCIES, limits, COUNT_OF(limits));
    session_run(session, SQL_FOLD_DROP_ALLOCATIONS, limits, COUNT_OF(limits));
    session_run(session, SQL_FOLD_DROP_HOST_SAMPLES, limits, COUNT_OF(limits));
    session_run(session, SQL_FOLD_DROP_WINDOWS, limits, COUNT_OF(limits));
    thin_series(fold, session, from_ns);

    return true;
}

int64_t fold_summary_bytes(const struct fold_state *fold, struct session *session) {
    return session_run(session, SQL_SUMMARY_BYTES, VALUES(value_integer(fold->until_ns)));
}

static void merge_summaries(const struct fold_state *fold, struct session *session) {
    replace(fold, session, session_run(session, SQL_LAST_OPERATION_ROLLUP, NO_VALUES),
            SQL_MERGE_OPERATION_ROLLUPS, SQL_DROP_OPERATION_ROLLUPS);
    replace(fold, session, session_run(session, SQL_LAST_CALL_ROLLUP, NO_VALUES),
            SQL_MERGE_CALL_ROLLUPS, SQL_DROP_CALL_ROLLUPS);
    replace(fold, session, session_run(session, SQL_LAST_DEVICE_ROLLUP, NO_VALUES),
            SQL_MERGE_DEVICE_ROLLUPS, SQL_DROP_DEVICE_ROLLUPS);
    thin_series(fold, session, -1);
}

void fold_note_merged_shapes(struct session *session) {
    store_note(session, "storage", "%s, summaries do not tell launch shapes apart.",
               size_quota_reason());
}

void fold_note_merged_kernels(struct session *session) {
    store_note(session, "storage",
               "%s, summaries count some kernels under the one name '" OTHER_KERNELS "'. "
               "A kernel that is listed may have further launches there.",
               size_quota_reason());
}

static void forget_shapes(const struct fold_state *fold, struct session *session) {
    session_script(session, SQL_FORGET_SHAPES);
    merge_summaries(fold, session);
    fold_note_merged_shapes(session);
}

static void merge_minor_kernels(const struct fold_state *fold, struct session *session,
                                int64_t max_bytes, bool of_names) {
    struct value name_id = value_id(store_name(session, OTHER_KERNELS));
    session_run(session, SQL_ADD_OTHER_KERNELS, VALUES(name_id));
    session_run(session, SQL_MERGE_MINOR_KERNELS,
                VALUES(name_id, value_integer(max_bytes), value_integer(of_names)));
    if (!sqlite3_changes(session_database(session)))
        return;
    merge_summaries(fold, session);
    fold_note_merged_kernels(session);
}

void fold_shrink_summaries(struct fold_state *fold, struct session *session, int64_t max_bytes,
                           int64_t run_ns) {
    merge_summaries(fold, session);
    while (fold_summary_bytes(fold, session) > max_bytes && fold->width_ns < run_ns) {
        fold->width_ns *= 2;
        merge_summaries(fold, session);
    }
    if (fold_summary_bytes(fold, session) <= max_bytes)
        return;
    /* One interval is left, so it is the launch shapes that are too many, or else the kernels. */
    forget_shapes(fold, session);
    if (fold_summary_bytes(fold, session) > max_bytes)
        merge_minor_kernels(fold, session, max_bytes, false);
}

void fold_limit_names(const struct fold_state *fold, struct session *session, int64_t max_bytes) {
    if (session_run(session, SQL_SUMMARY_NAME_BYTES, NO_VALUES) <= max_bytes)
        return;
    forget_shapes(fold, session);
    if (session_run(session, SQL_SUMMARY_NAME_BYTES, NO_VALUES) > max_bytes)
        merge_minor_kernels(fold, session, max_bytes, true);
}
