#include "analyzer/trace/rollups.h"

#include "analyzer/trace/checked.h"
#include "analyzer/trace/rollups.sql.h"

struct rollup_cursor rollups_begin(const struct trace *trace) {
    return (struct rollup_cursor){
        .trace = trace,
        .row =
            trace->has_rollups ? session_query(trace->session, SQL_READ_ROLLUPS, NO_VALUES) : NULL};
}

static int64_t amount_at(struct rollup_cursor *cursor, int column, int64_t *total) {
    return checked_amount(cursor->trace, sqlite3_column_int64(cursor->row, column), total);
}

static bool read_row(struct rollup_cursor *cursor) {
    const struct trace *trace = cursor->trace;
    sqlite3_stmt *row = cursor->row;
    struct rollup *rollup = &cursor->rollup;
    *rollup = (struct rollup){
        .activity = trace_activity(trace, column_integer(row, 0)),
        .interval = {checked_moment(trace, column_integer(row, 1)),
                     checked_moment(trace, column_integer(row, 2))},
        .calls = amount_at(cursor, 3, &cursor->total_calls),
        .bytes = amount_at(cursor, 4, &cursor->total_bytes),
        .timed_bytes = sqlite3_column_int64(row, 5),
        .timed = {.count = sqlite3_column_int64(row, 6),
                  .total_ns = amount_at(cursor, 7, &cursor->total_ns),
                  .min_ns = sqlite3_column_int64(row, 8),
                  .max_ns = sqlite3_column_int64(row, 9),
                  .squared_deviations = sqlite3_column_double(row, 10)},
    };
    const void *histogram = sqlite3_column_blob(row, 11);
    return rollup->activity && rollup->interval.start_ns != UNKNOWN &&
           rollup->interval.end_ns >= rollup->interval.start_ns && rollup->timed.count >= 0 &&
           rollup->timed.count <= rollup->calls && rollup->bytes >= rollup->timed_bytes &&
           rollup->timed_bytes >= 0 && rollup->timed.total_ns >= 0 &&
           distribution_decode(&rollup->timed, histogram, sqlite3_column_bytes(row, 11));
}

bool rollups_next(struct rollup_cursor *cursor) {
    distribution_clear(&cursor->rollup.timed);
    if (!session_step(cursor->trace->session, cursor->row))
        return false;
    if (read_row(cursor))
        return true;
    distribution_clear(&cursor->rollup.timed);
    session_fail(cursor->trace->session, "the file is damaged (a roll-up makes no sense)");
    return false;
}
