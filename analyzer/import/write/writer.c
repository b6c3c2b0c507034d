#include "analyzer/import/write/writer.h"

#include "analyzer/import/read/progress.h"
#include "analyzer/import/write/kernel_match.h"
#include "analyzer/import/write/writer.sql.h"
#include "analyzer/tables/table.h"

enum { PROGRESS_ROWS = 1 << 14, MOST_COLUMNS = 8 };

/* A clock that reads later than 2001 is Unix time already. */
static const int64_t LEAST_UNIX_NS = 1000000000 * NS_PER_S;

void writer_clear(struct writer *writer) {
    map_clear(&writer->devices);
    map_clear(&writer->apis);
}

void writer_count_row(struct writer *writer) {
    /* Most events are calls, which each step counts once. */
    if (++writer->rows_done % PROGRESS_ROWS == 0)
        progress_show("writing", (double)writer->rows_done / (2 * (double)writer->stage->events));
}

static void store_device_once(struct writer *writer, int64_t device) {
    bool added = false;
    memory_check(map_put(&writer->devices, &device, sizeof device, 1, &added));
    if (!added || device == UNKNOWN ||
        session_run(writer->session, SQL_HAS_DEVICE, VALUES(value_integer(device))) == 1)
        return;
    const struct staged_device unknown = {.limits = device_limits_unknown()};
    const struct staged_device *found = stage_find_device(writer->stage, writer->process, device);
    if (!found)
        found = &unknown;
    store_device(writer->session, device, found->name, found->uuid, &found->limits);
}

int64_t writer_activity(struct writer *writer, int64_t staged_id, int64_t api_id) {
    struct activity_row row = *stage_activity(writer->stage, staged_id);
    store_device_once(writer, row.device);
    row.api_id = api_id;
    row.name_id = store_name(writer->session, stage_text(writer->stage, row.name_id));
    if (row.symbol_id)
        row.symbol_id = store_name(writer->session, stage_text(writer->stage, row.symbol_id));
    return store_activity(writer->session, &row);
}

/* Copies the rows of a query on the stage, which takes two integers, into a table of the session.
 */
static void copy_rows(struct writer *writer, const char *table, const char *sql, int64_t first,
                      int64_t second) {
    struct session *store = writer->stage->store;
    sqlite3_stmt *row =
        session_query(store, sql, VALUES(value_integer(first), value_integer(second)));
    while (session_step(store, row)) {
        struct value values[MOST_COLUMNS];
        int count = MIN(sqlite3_column_count(row), MOST_COLUMNS);
        for (int column = 0; column < count; column++)
            values[column] = value_of_column(row, column);
        session_insert(writer->session, table, values, count);
    }
}

void writer_copy_counters(struct writer *writer) {
    struct session *store = writer->stage->store;
    sqlite3_stmt *row =
        session_query(store, SQL_LIST_STAGED_LAUNCHES, VALUES(value_integer(writer->process)));
    while (session_step(store, row)) {
        int64_t staged_id = column_integer(row, 1), activity_id = 0;
        if (writer->match)
            activity_id =
                kernel_match_find(writer->match, writer->stage, staged_id, column_integer(row, 3));
        if (!activity_id)
            activity_id = writer_activity(writer, staged_id, 0);
        int64_t launch = session_insert(writer->session, "counter_launches",
                                        VALUES(value_id(0), value_id(activity_id),
                                               value_integer(column_integer(row, 2)),
                                               value_text(writer->stage->source)));
        copy_rows(writer, "counters", SQL_LIST_STAGED_COUNTERS, column_integer(row, 0), launch);
        writer->counter_launches++;
    }
}

static void copy_memory(struct writer *writer) {
    copy_rows(writer, "allocations", SQL_LIST_STAGED_ALLOCATIONS, writer->process,
              writer->origin_ns);
    session_run(writer->session, SQL_DERIVE_MEMORY_LEVELS, NO_VALUES);
    copy_rows(writer, "memory_levels", SQL_LIST_STAGED_LEVELS, writer->process, writer->origin_ns);
}

/* Sets the origin at the first event. Returns the time from there to the end of the last. */
static int64_t find_extent(struct writer *writer) {
    struct session *store = writer->stage->store;
    const struct staged_process *process = stage_process(writer->stage, writer->process);
    int64_t length_ns = UNKNOWN;
    sqlite3_stmt *row =
        session_query(store, SQL_FIND_EXTENT,
                      VALUES(value_integer(writer->process), value_integer(process->start_ns),
                             value_integer(process->end_ns)));
    while (session_step(store, row)) {
        if (column_integer(row, 0) == UNKNOWN)
            continue;
        writer->origin_ns = column_integer(row, 0);
        length_ns = column_integer(row, 1) - writer->origin_ns;
    }
    return length_ns;
}

static int64_t either(int64_t own, int64_t shared) {
    return own != UNKNOWN ? own : shared;
}

static struct value either_text(const char *own, const char *shared, const char *fallback) {
    return value_text(own ? own : shared ? shared : fallback);
}

static void describe_session(struct writer *writer, int64_t length_ns) {
    const struct staged_process *own = stage_process(writer->stage, writer->process);
    const struct staged_process *all = stage_process(writer->stage, ANY_PROCESS);
    int64_t origin_ns = writer->origin_ns + own->clock_shift_ns;
    int64_t offset_ns = own->exported ? own->epoch_offset_ns
                        : origin_ns + MAX(length_ns, 0) >= LEAST_UNIX_NS
                            ? 0
                            : either(own->epoch_offset_ns, all->epoch_offset_ns);
    bool clean = !writer->stage->cut_off && own->clean_exit != 0;
    session_run(writer->session, SQL_DESCRIBE_IMPORTED_SESSION,
                VALUES(either_text(own->accelerator_type, all->accelerator_type, "CUDA"),
                       value_text(own->command), either_text(own->host, all->host, NULL),
                       value_integer(own->pid), value_integer(either(own->rank, all->rank)),
                       value_integer(either(own->world_size, all->world_size)),
                       value_integer(origin_ns),
                       value_integer(stage_holds_time(offset_ns) ? offset_ns : UNKNOWN),
                       value_integer(length_ns == UNKNOWN ? UNKNOWN : 0), value_integer(length_ns),
                       value_integer(clean ? length_ns : UNKNOWN), value_integer(clean),
                       either_text(own->timing_mode, NULL, "all"),
                       value_integer(either(own->driver_version, all->driver_version)),
                       value_integer(writer->operations), value_integer(writer->timed_operations)));
}

void writer_fill(struct writer *writer) {
    int64_t length_ns = find_extent(writer);
    writer_place_calls(writer);
    writer_join_calls(writer);
    copy_memory(writer);
    writer_copy_counters(writer);
    describe_session(writer, length_ns);
    if (!writer->operations && !writer->counter_launches)
        store_note(writer->session, "import",
                   "The trace holds no GPU work of this process: it ran none, or the profiler was "
                   "not tracing CUDA.");
    if (writer->operations_without_call)
        store_note(
            writer->session, "import",
            "The trace lacks the launch call of %lld of its %lld operations, so the idle time "
            "before them has no known cause.",
            (long long)writer->operations_without_call, (long long)writer->operations);
}
