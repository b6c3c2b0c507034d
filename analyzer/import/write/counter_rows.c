#include "analyzer/import/write/counter_rows.h"

#include "analyzer/import/write/counter_rows.sql.h"

static void copy_counters(struct conversion *conversion, int64_t staged_launch, int64_t launch) {
    FOR_EACH_ROW (conversion->staging->database, counter_row, counter, SQL_WHERE_COUNTERS_OF_LAUNCH,
                  VALUES(value_id(staged_launch))) {
        counter.launch_id = launch;
        INSERT_ROW(conversion->session, counter_row, &counter);
    }
}

int64_t counter_rows_write(struct conversion *conversion, struct kernel_match *match) {
    enum { LAUNCH, ACTIVITY, DURATION_NS, PROCESS };
    struct staging *staging = conversion->staging;
    sqlite3_stmt *row = session_query(staging->database, SQL_LIST_STAGED_LAUNCHES,
                                      VALUES(value_integer(conversion->process)));
    int64_t launches = 0;
    for (; session_step(staging->database, row); launches++) {
        int64_t staged_id = column_integer(row, ACTIVITY), activity_id = 0;
        if (match)
            activity_id =
                kernel_match_find(match, staging, staged_id, column_integer(row, PROCESS));
        if (!activity_id)
            activity_id = conversion_activity(conversion, staged_id, 0);
        int64_t launch =
            STORE_ROW(conversion->session, counter_launch_row, .activity_id = activity_id,
                      .duration_ns = column_integer(row, DURATION_NS), .source = staging->source);
        copy_counters(conversion, column_integer(row, LAUNCH), launch);
    }
    return launches;
}
