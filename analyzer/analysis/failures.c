#include "analyzer/analysis/failures.h"

#include "analyzer/analysis/failures.sql.h"
#include "analyzer/trace/load.h"

#include <string.h>

static void compute(struct analysis *analysis, void *value) {
    struct failures *failures = value;
    failures->are_known = analysis->has_failed_calls || analysis->is_recorded ||
                          strcmp(analysis->source, "nsys") == 0;
    if (!analysis->has_failed_calls)
        return;
    struct map indexes = {0};
    int64_t total = 0;
    sqlite3_stmt *row = session_query(analysis->session, SQL_READ_FAILURES, NO_VALUES);
    while (session_step(analysis->session, row)) {
        const char *texts[4];
        for (int i = 0; i < 4; i++)
            texts[i] = analysis_intern(analysis, column_text(row, i));
        struct failure failure = {load_moment(analysis, column_integer(row, 4)),
                                  load_amount(analysis, sqlite3_column_int64(row, 5), &total),
                                  sqlite3_column_int64(row, 6)};
        ARRAY_PUSH(failures->list, failure);
        size_t *number = memory_check(map_put(&indexes, texts, sizeof texts, sizeof *number, NULL));
        if (!*number || !failures->groups.items) {
            ARRAY_PUSH(failures->groups,
                       (struct failure_group){texts[0], texts[1], texts[2], texts[3], 0, 0,
                                              failure.moment_ns,
                                              result_is_sticky(column_integer(row, 7))});
            *number = failures->groups.count;
        }
        failures->groups.items[*number - 1].count += failure.count;
        failures->groups.items[*number - 1].recovered += failure.recovered;
    }
    map_clear(&indexes);
}

static void release(void *value) {
    struct failures *failures = value;
    ARRAY_FREE(failures->groups);
    ARRAY_FREE(failures->list);
}

const struct failures *analysis_failures(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(struct failures), compute, release};
    return analysis_get(analysis, &PART);
}
