#include "analyzer/trace/checked.h"

static int64_t refuse_number(const struct trace *trace) {
    session_fail(trace->session, "the file is damaged (it holds an impossible time or size)");
    return 0;
}

int64_t checked_moment(const struct trace *trace, int64_t moment_ns) {
    bool sound = moment_ns == UNKNOWN || llabs(moment_ns) < LARGEST_NUMBER;
    return sound ? moment_ns : refuse_number(trace);
}

int64_t checked_amount(const struct trace *trace, int64_t amount, int64_t *total) {
    if (amount == UNKNOWN)
        return UNKNOWN;
    if (amount < 0 || amount >= LARGEST_NUMBER - *total)
        return refuse_number(trace);
    *total += amount;
    return amount;
}

const struct range *checked_range(const struct trace *trace, sqlite3_stmt *row, int64_t *total_ns,
                                  struct interval *open) {
    int64_t start_ns = checked_moment(trace, column_integer(row, 1));
    int64_t duration_ns = checked_amount(trace, column_integer(row, 2), total_ns);
    if (start_ns == UNKNOWN || duration_ns == UNKNOWN)
        return NULL;
    *open = (struct interval){start_ns, start_ns + duration_ns};
    return trace_range(trace, column_integer(row, 0));
}
