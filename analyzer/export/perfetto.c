#include "analyzer/export/perfetto.h"

#include "analyzer/export/perfetto.sql.h"
#include "analyzer/export/perfetto_events.h"
#include "analyzer/import/kineto/device_keys.h"
#include "analyzer/text/terminal.h"
#include "analyzer/text/words.h"
#include "schema/store.h"

#include <inttypes.h>

/* The columns of SQL_DESCRIBE_FOR_TRACE. */
enum {
    ID,
    SOURCE,
    ACCELERATOR,
    COMMAND,
    HOST,
    TIMING_MODE,
    PID,
    RANK,
    WORLD_SIZE,
    DRIVER,
    CLEAN_EXIT,
    ORIGIN_NS,
    EPOCH_OFFSET_NS,
    START_NS,
    END_NS,
    ROWLESS
};

/* A session's place. Times in the trace are small, since most readers hold them in a double. */
struct placement {
    int64_t first_ns, unix_ns; /* Its first moment, as stored and as Unix time (or UNKNOWN). */
    int64_t pid;
};

struct plan {
    ARRAY(struct placement) sessions;
    int64_t base_ns; /* The Unix time of the trace's 0, or UNKNOWN. */
};

static bool place_session(struct session *session, struct trace_writer *trace, struct plan *plan,
                          struct error *error) {
    struct placement place = {session_run(session, SQL_FIND_TRACE_START, NO_VALUES), UNKNOWN, 0};
    if (place.first_ns == UNKNOWN)
        place.first_ns = 0;
    sqlite3_stmt *row = session_query(session, SQL_DESCRIBE_FOR_TRACE, NO_VALUES);
    while (session_step(session, row)) {
        int64_t offset_ns = column_integer(row, EPOCH_OFFSET_NS), pid = column_integer(row, PID);
        place.pid = trace_claim_pid(trace, pid > 0 ? pid : UNKNOWN);
        if (offset_ns == UNKNOWN ||
            __builtin_add_overflow(offset_ns, column_integer(row, ORIGIN_NS), &place.unix_ns) ||
            __builtin_add_overflow(place.unix_ns, place.first_ns, &place.unix_ns) ||
            place.unix_ns < 0)
            place.unix_ns = UNKNOWN;
    }
    if (place.unix_ns != UNKNOWN && (plan->base_ns == UNKNOWN || place.unix_ns < plan->base_ns))
        plan->base_ns = place.unix_ns;
    ARRAY_PUSH(plan->sessions, place);
    return session_check(session, error);
}

/* The fields of a row of SQL_LIST_TRACE_DEVICES, after its id. */
static void write_device(struct trace_writer *trace, struct session *session, sqlite3_stmt *row) {
    struct device_limits limits = store_get_device(session, column_integer(row, 0));
    trace_text(trace, "name", column_text(row, 1));
    trace_text(trace, "uuid", column_text(row, 2));
#define WRITE_LIMIT(key, field) trace_integer(trace, key, limits.field);
    KINETO_DEVICE_KEYS(WRITE_LIMIT)
}

/* The keys that other tools look for, which can describe only one process. */
static void write_process_keys(struct trace_writer *trace, struct session *session) {
    sqlite3_stmt *row = session_query(session, SQL_DESCRIBE_FOR_TRACE, NO_VALUES);
    while (session_step(session, row)) {
        if (column_integer(row, RANK) == UNKNOWN)
            continue;
        fprintf(trace->out, ",\n\"distributedInfo\": {\"rank\": %" PRId64,
                column_integer(row, RANK));
        trace_integer(trace, "world_size", column_integer(row, WORLD_SIZE));
        trace_end(trace);
    }
    fputs(",\n\"deviceProperties\": [", trace->out);
    row = session_query(session, SQL_LIST_TRACE_DEVICES, NO_VALUES);
    for (const char *separator = ""; session_step(session, row); separator = ", ") {
        fprintf(trace->out, "%s{\"id\": %" PRId64, separator, column_integer(row, 0));
        write_device(trace, session, row);
        trace_end(trace);
    }
    fputc(']', trace->out);
}

static char *label_session(sqlite3_stmt *row) {
    char *label = NULL;
    if (column_integer(row, RANK) != UNKNOWN)
        words_append(&label, "rank %" PRId64 ": ", column_integer(row, RANK));
    words_append(&label, "%.100s", column_text(row, column_text(row, COMMAND) ? COMMAND : ID));
    return label;
}

static void write_description(const struct exported_session *exported, sqlite3_stmt *row) {
    struct trace_writer *trace = exported->trace;
    struct track track = {exported->pid, 0};
    trace_begin(trace, 'M', NULL, "warpline_session", track, 0);
    trace_begin_arguments(trace, "clock_shift_ns",
                          (int64_t)((uint64_t)column_integer(row, ORIGIN_NS) - exported->shift_ns));
    for (int column = ID; column <= TIMING_MODE; column++)
        trace_text(trace, sqlite3_column_name(row, column), column_text(row, column));
    for (int column = RANK; column <= EPOCH_OFFSET_NS; column++)
        trace_integer(trace, sqlite3_column_name(row, column), column_integer(row, column));
    trace_integer(trace, "process_id", column_integer(row, PID));
    trace_integer(trace, "start_ns", perfetto_time(exported, column_integer(row, START_NS)));
    trace_integer(trace, "end_ns", perfetto_time(exported, column_integer(row, END_NS)));
    trace_end_arguments(trace);
    trace_name_track(trace, "process_name", track, exported->label);
    if (column_integer(row, ROWLESS) > 0)
        terminal_message(
            "%s: warning: the trace lacks %s that the session only counted or summarised",
            session_path(exported->session),
            words_counted(column_real(row, ROWLESS), "operation").text);
}

static void write_session(struct exported_session *exported) {
    struct session *session = exported->session;
    char *label = NULL;
    sqlite3_stmt *row = session_query(session, SQL_DESCRIBE_FOR_TRACE, NO_VALUES);
    while (session_step(session, row) && !label) {
        exported->label = label = label_session(row);
        write_description(exported, row);
    }
    row = session_query(session, SQL_LIST_TRACE_DEVICES, NO_VALUES);
    while (session_step(session, row)) {
        trace_begin(exported->trace, 'M', NULL, "warpline_device", (struct track){exported->pid, 0},
                    0);
        trace_begin_arguments(exported->trace, "id", column_integer(row, 0));
        write_device(exported->trace, session, row);
        trace_end_arguments(exported->trace);
    }
    perfetto_write_events(exported);
    free(label);
}

static bool write_head(struct inputs *inputs, const struct filter *filter,
                       struct trace_writer *trace, struct plan *plan, struct error *error) {
    bool ok = true;
    fputs("{\"schemaVersion\": 1, \"displayTimeUnit\": \"ns\"", trace->out);
    for (size_t i = 0; ok && i < inputs->files.count; i++) {
        struct session *session = inputs_open(inputs, i, filter, error);
        if (session && inputs->files.count == 1)
            write_process_keys(trace, session);
        ok = session && place_session(session, trace, plan, error);
        session_close(session);
    }
    trace_integer(trace, "baseTimeNanoseconds", plan->base_ns);
    fputs(",\n\"traceEvents\": [", trace->out);
    return ok;
}

bool perfetto_write(struct inputs *inputs, const struct filter *filter, FILE *out,
                    struct error *error) {
    struct trace_writer trace = {.out = out};
    struct plan plan = {.base_ns = UNKNOWN};
    struct exported_session exported = {.trace = &trace};
    bool ok = write_head(inputs, filter, &trace, &plan, error);
    for (size_t i = 0; ok && i < plan.sessions.count; i++) {
        const struct placement *place = &plan.sessions.items[i];
        uint64_t first_ns = place->unix_ns == UNKNOWN ? 0 : place->unix_ns - plan.base_ns;
        exported.shift_ns = (int64_t)(first_ns - place->first_ns);
        exported.pid = place->pid;
        exported.session = inputs_open(inputs, i, filter, error);
        if (exported.session)
            write_session(&exported);
        ok = exported.session && session_check(exported.session, error);
        session_close(exported.session);
    }
    fputs("\n]}\n", out);
    ARRAY_FREE(plan.sessions);
    map_clear(&trace.pids);
    return ok;
}
