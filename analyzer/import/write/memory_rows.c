#include "analyzer/import/write/memory_rows.h"

#include "analyzer/import/write/memory_rows.sql.h"

static sqlite3_stmt *query_process(const struct conversion *conversion, const char *sql) {
    return session_query(
        conversion->staging->database, sql,
        VALUES(value_integer(conversion->process), value_integer(conversion->origin_ns)));
}

void memory_rows_write(struct conversion *conversion) {
    struct session *staged = conversion->staging->database, *session = conversion->session;
    sqlite3_stmt *row = query_process(conversion, SQL_LIST_STAGED_ALLOCATIONS);
    while (session_step(staged, row))
        STORE_ROW(session, allocation_row, .kind = column_text(row, 0),
                  .device = column_integer(row, 1), .bytes = column_integer(row, 2),
                  .allocated_ns = column_integer(row, 3), .freed_ns = column_integer(row, 4));
    session_run(session, SQL_DERIVE_MEMORY_LEVELS, NO_VALUES);
    row = query_process(conversion, SQL_LIST_STAGED_LEVELS);
    while (session_step(staged, row))
        STORE_ROW(session, memory_level_row, .device = column_integer(row, 0),
                  .time_ns = column_integer(row, 1), .live_bytes = column_integer(row, 2),
                  .peak_bytes = column_integer(row, 3));
}
