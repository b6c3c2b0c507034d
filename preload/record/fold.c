#include "preload/record/fold.h"

#include "preload/record/clock.h"
#include "preload/record/fold.sql.h"
#include "preload/record/ranges.h"
#include "preload/record/tallies.h"
#include "schema/store.h"

enum { ACTIVITY_BYTES = 60, FEWEST_ROWS = 16 };

/* Replaces the rows up to `last_id` by what `summarise` makes of them. */
static void replace(const struct fold *fold, struct session *session, int64_t last_id,
                    const char *summarise, const char *drop) {
    session_run(session, summarise, VALUES(value_integer(last_id), value_integer(fold->width_ns)));
    session_run(session, drop, VALUES(value_integer(last_id)));
}

struct busy {
    int64_t device, start_ns, end_ns, busy_ns;
};

static void store_busy(struct session *session, const struct busy *busy) {
    if (busy->busy_ns)
        session_insert(session, "device_rollups",
                       VALUES(value_id(0), value_integer(busy->device),
                              value_integer(busy->start_ns), value_integer(busy->end_ns),
                              value_integer(busy->busy_ns)));
}

/* Time before the end of what was folded earlier is never counted again, so streams that overlap
 * across a fold can make this a little low, but never high. */
static void fold_busy_time(struct fold *fold, struct session *session, int64_t last_id) {
    struct busy busy = {0};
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
            busy = (struct busy){.device = device, .start_ns = start_ns};
        }
        busy.busy_ns += end_ns - start_ns;
        busy.end_ns = *until_ns = end_ns;
    }
    store_busy(session, &busy);
}

static void thin_series(const struct fold *fold, struct session *session, int64_t from_ns) {
    const char *const steps[] = {SQL_THIN_LEVELS, SQL_MERGE_CPU_SAMPLES, SQL_THIN_CPU_SAMPLES,
                                 SQL_MERGE_GPU_SAMPLES, SQL_THIN_GPU_SAMPLES};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        session_run(session, steps[i],
                    VALUES(value_integer(from_ns), value_integer(fold->until_ns),
                           value_integer(fold->width_ns)));
}

/* Names such as "step 1234" make paths without end. Once every thread has had to store its paths
 * again, and the rows from before that are gone, the older paths can go too. */
static void drop_paths(struct fold *fold, struct session *session, int64_t most_rows) {
    if (fold->until_ns <= fold->paths_expired_ns)
        return;
    session_run(session, SQL_FOLD_DROP_PATHS,
                VALUES(value_integer(most_rows), value_integer(fold->unused_path_id)));
    if (sqlite3_changes(session_database(session)) < most_rows) {
        fold->unused_path_id = ranges_expire();
        fold->paths_expired_ns = clock_now_ns();
    }
}

bool fold_oldest(struct fold *fold, struct session *session, int64_t most_rows) {
    int64_t until_ns = UNKNOWN, from_ns = fold->until_ns;
    for (int64_t rows = most_rows; until_ns == UNKNOWN && rows >= FEWEST_ROWS; rows /= 4)
        until_ns = session_run(session, SQL_FOLD_HORIZON,
                               VALUES(value_integer(rows), value_integer(from_ns)));
    if (until_ns == UNKNOWN)
        return false;
    fold->until_ns = MAX(until_ns, from_ns);
    const struct value bounds[] = {value_integer(most_rows), value_integer(fold->until_ns)};
    int64_t last_id = session_run(session, SQL_FOLD_LAST_OPERATION, bounds, COUNT_OF(bounds));
    fold_busy_time(fold, session, last_id);
    replace(fold, session, last_id, SQL_FOLD_OPERATIONS, SQL_FOLD_DROP_OPERATIONS);
    replace(fold, session, session_run(session, SQL_FOLD_LAST_CALL, bounds, COUNT_OF(bounds)),
            SQL_FOLD_CALLS, SQL_FOLD_DROP_CALLS);
    session_run(session, SQL_FOLD_DROP_RANGES, bounds, COUNT_OF(bounds));
    session_run(session, SQL_FOLD_DROP_ALLOCATIONS, bounds, COUNT_OF(bounds));
    session_run(session, SQL_FOLD_DROP_WINDOWS, bounds, COUNT_OF(bounds));
    thin_series(fold, session, from_ns);
    drop_paths(fold, session, most_rows);
    return true;
}

int64_t fold_summary_bytes(const struct fold *fold, struct session *session) {
    return session_run(session, SQL_SUMMARY_BYTES, VALUES(value_integer(fold->until_ns)));
}

static void merge_summaries(const struct fold *fold, struct session *session) {
    replace(fold, session, session_run(session, SQL_LAST_OPERATION_ROLLUP, NO_VALUES),
            SQL_MERGE_OPERATION_ROLLUPS, SQL_DROP_OPERATION_ROLLUPS);
    replace(fold, session, session_run(session, SQL_LAST_CALL_ROLLUP, NO_VALUES),
            SQL_MERGE_CALL_ROLLUPS, SQL_DROP_CALL_ROLLUPS);
    replace(fold, session, session_run(session, SQL_LAST_DEVICE_ROLLUP, NO_VALUES),
            SQL_MERGE_DEVICE_ROLLUPS, SQL_DROP_DEVICE_ROLLUPS);
    thin_series(fold, session, -1);
}

void fold_summaries(struct fold *fold, struct session *session, int64_t most_bytes) {
    tallies_close_rollups();
    merge_summaries(fold, session);
    while (fold_summary_bytes(fold, session) > most_bytes && fold->width_ns < clock_now_ns()) {
        fold->width_ns *= 2;
        merge_summaries(fold, session);
    }
    if (fold_summary_bytes(fold, session) <= most_bytes)
        return;
    /* One interval is left, so it is the launch shapes that are too many. */
    session_script(session, SQL_FORGET_SHAPES);
    merge_summaries(fold, session);
    store_note(session, "storage",
               "To stay within --max-size, summaries do not tell launch shapes apart.");
    if (session_run(session, SQL_COUNT_ACTIVITIES, NO_VALUES) > most_bytes / ACTIVITY_BYTES) {
        session_script(session, SQL_DROP_UNUSED_ACTIVITIES);
        store_forget_activities(session);
    }
}
