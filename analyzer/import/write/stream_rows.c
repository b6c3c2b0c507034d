#include "analyzer/import/write/stream_rows.h"

#include "analyzer/import/vocabulary/cuda_api.h"
#include "analyzer/import/write/stream_rows.sql.h"

/* The columns of SQL_LIST_WAITS. */
enum { ROLE, THREAD, CALL_NS, DEVICE, STREAM, RECORD_NS, EVENT_DEVICE, EVENT_STREAM };

static bool names_stream(sqlite3_stmt *row, int device_column, int stream_column) {
    return column_integer(row, device_column) != UNKNOWN &&
           column_integer(row, stream_column) != UNKNOWN;
}

static void add_dependency(struct conversion *conversion, sqlite3_stmt *row) {
    enum sync_role role = sqlite3_column_int(row, ROLE);
    if (role != SYNC_HOST_WAIT_EVENT && !names_stream(row, DEVICE, STREAM))
        return;
    struct dependency_row dependency =
        ROW(dependency_row, .kind = DEPENDENCY_HOST_ON_EVENT, .thread = column_integer(row, THREAD),
            .call_ns = column_integer(row, CALL_NS) - conversion->origin_ns);
    if (role == SYNC_STREAM_WAIT_EVENT) {
        dependency.kind = DEPENDENCY_STREAM_ON_EVENT;
        dependency.device = column_integer(row, DEVICE);
        dependency.stream = column_integer(row, STREAM);
    }
    if (role == SYNC_HOST_WAIT_STREAM) {
        dependency.kind = DEPENDENCY_HOST_ON_STREAM;
        dependency.source_device = column_integer(row, DEVICE);
        dependency.source_stream = column_integer(row, STREAM);
        dependency.record_ns = dependency.call_ns;
    } else if (column_integer(row, RECORD_NS) != UNKNOWN &&
               names_stream(row, EVENT_DEVICE, EVENT_STREAM)) {
        dependency.source_device = column_integer(row, EVENT_DEVICE);
        dependency.source_stream = column_integer(row, EVENT_STREAM);
        dependency.record_ns = column_integer(row, RECORD_NS) - conversion->origin_ns;
    }
    conversion_stream(conversion, dependency.device, dependency.stream);
    conversion_stream(conversion, dependency.source_device, dependency.source_stream);
    INSERT_ROW(conversion->session, dependency_row, &dependency);
}

void stream_rows_write(struct conversion *conversion) {
    struct session *staged = conversion->staging->database;
    struct value process = value_integer(conversion->process);
    sqlite3_stmt *row =
        session_query(staged, SQL_LIST_WAITS, VALUES(process, value_integer(SYNC_RECORD_EVENT)));
    while (session_step(staged, row))
        add_dependency(conversion, row);
    FOR_EACH_ROW (staged, thread_name_row, named, SQL_WHERE_THREAD_NAMES, VALUES(process))
        STORE_ROW(conversion->session, thread_row, .thread = named.thread, .name = named.name);
}
