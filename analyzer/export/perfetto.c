#include "analyzer/export/perfetto.h"

#include "analyzer/export/perfetto.sql.h"
#include "analyzer/export/trace_event.h"
#include "analyzer/import/kineto/device_keys.h"
#include "analyzer/text/terminal.h"
#include "analyzer/text/width.h"
#include "analyzer/text/words.h"
#include "schema/store.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The columns of SQL_DESCRIBE_FOR_TRACE. */
enum {
    SESSION_ID,
    SESSION_SOURCE,
    SESSION_ACCELERATOR,
    SESSION_COMMAND,
    SESSION_HOST,
    SESSION_TIMING_MODE,
    SESSION_CLOCK,
    SESSION_PID,
    SESSION_RANK,
    SESSION_WORLD_SIZE,
    SESSION_DRIVER,
    SESSION_CLEAN_EXIT,
    SESSION_ROW_COST_NS,
    SESSION_ORIGIN_NS,
    SESSION_EPOCH_OFFSET_NS,
    SESSION_START_NS,
    SESSION_END_NS,
    SESSION_ROWLESS
};

/* The columns of SQL_LIST_TRACE_OPERATIONS. */
enum {
    ID,
    ACTIVITY,
    STREAM,
    THREAD,
    CALL_NS,
    START_NS,
    DURATION_NS,
    BYTES,
    FLAGS,
    RESULT,
    CORRELATION,
    STACK,
    KIND,
    DEVICE,
    NAME,
    DIRECTION,
    SOURCE,
    TARGET,
    GRAPH,
    REGISTERS,
    STATIC_SHARED,
    DYNAMIC_SHARED,
    OCCUPANCY,
    COLLECTIVE,
    GRID,
    BLOCK = GRID + 3,
    SOURCE_LINE = BLOCK + 3,
    OPERATOR,
    LIBRARY_TEXTS = OPERATOR + 3, /* From here on, a column's name is its argument's. */
    LIBRARY_NUMBERS = LIBRARY_TEXTS + 4
};

enum { LABEL_SIZE = 96, COMMAND_WIDTH = 100 };

struct exported_session {
    struct trace_writer *trace;
    struct session *session;
    const char *label; /* For the names of its tracks. */
    int64_t pid;
    int64_t shift_ns; /* A stored moment plus this is a time in the trace. */
    int64_t last_id;  /* Of correlations and flows, in all sessions so far. */
};

struct device_tracks {
    struct map pids;    /* device -> int64_t */
    struct map streams; /* device and stream -> struct lanes */
};

static int64_t wrapping_sum(int64_t a, int64_t b) {
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : (int64_t)((uint64_t)a + (uint64_t)b);
}

/* A stored moment as a time in the trace, or UNKNOWN. A damaged one wraps around. */
static int64_t trace_time(const struct exported_session *exported, int64_t moment_ns) {
    return wrapping_sum(moment_ns, exported->shift_ns);
}

static void write_ranges(struct exported_session *exported) {
    static const char *const CATEGORIES[] = {
        [RANGE_NESTED] = "user_annotation",   [RANGE_SPAN] = "nvtx_span",
        [RANGE_MARK] = "nvtx_mark",           [RANGE_OPERATOR] = "cpu_op",
        [RANGE_FUNCTION] = "python_function",
    };
    struct trace_writer *trace = exported->trace;
    struct track_lanes spans = {0};
    sqlite3_stmt *row = session_query(exported->session, SQL_LIST_TRACE_RANGES, NO_VALUES);
    while (session_step(exported->session, row)) {
        uint64_t kind = column_integer(row, 0);
        int64_t thread = column_integer(row, 2), duration_ns = column_integer(row, 4);
        int64_t start_ns = trace_time(exported, column_integer(row, 3));
        bool open = duration_ns == UNKNOWN && kind != RANGE_MARK;
        struct trace_track track = {exported->pid, thread};
        if (kind == RANGE_SPAN)
            track.tid = trace_event_choose_lane(
                trace, &spans, (struct trace_track){track.pid, UNKNOWN}, "start/end ranges",
                start_ns, open ? INT64_MAX : wrapping_sum(start_ns, duration_ns));
        trace_event_begin(trace,
                          (char)(open                 ? 'B'
                                 : kind == RANGE_MARK ? 'i'
                                                      : 'X'),
                          CATEGORIES[kind < COUNT_OF(CATEGORIES) ? kind : 0], column_text(row, 1),
                          track, start_ns);
        trace_event_microseconds(trace, "dur", kind == RANGE_MARK ? UNKNOWN : duration_ns);
        trace_event_begin_arguments(trace);
        trace_event_integer(trace, "host pid", exported->pid);
        trace_event_integer(trace, "host tid", kind == RANGE_SPAN ? thread : UNKNOWN);
        trace_event_integer(trace, "open", open ? 1 : UNKNOWN);
        trace_event_end_arguments(trace);
    }
    ARRAY_FREE(spans.list);
}

static void write_stall(struct exported_session *exported, sqlite3_stmt *row, const char *name) {
    struct trace_writer *trace = exported->trace;
    trace_event_begin(trace, 'X', "overhead", name,
                      (struct trace_track){exported->pid, column_integer(row, 1)},
                      trace_time(exported, column_integer(row, 2)));
    trace_event_microseconds(trace, "dur", column_integer(row, 3));
    trace_event_begin_arguments(trace);
    trace_event_integer(trace, "host pid", exported->pid);
    trace_event_end_arguments(trace);
}

/* From three columns in a row. */
static void write_operator(struct trace_writer *trace, sqlite3_stmt *row, int first) {
    trace_event_text(trace, "operator", column_text(row, first));
    trace_event_text(trace, "input shapes", column_text(row, first + 1));
    trace_event_integer(trace, "backward", column_integer(row, first + 2));
}

/* Operations' ids are their calls' correlations. Calls that submit none are numbered after them. */
static int64_t write_calls(struct exported_session *exported) {
    struct trace_writer *trace = exported->trace;
    int64_t last = session_run(exported->session, SQL_FIND_LAST_OPERATION, NO_VALUES);
    sqlite3_stmt *row = session_query(exported->session, SQL_LIST_TRACE_CALLS, NO_VALUES);
    while (session_step(exported->session, row)) {
        const char *entry_point = column_text(row, 0) ? column_text(row, 0) : "(unnamed)";
        const char *api = column_text(row, 7) ? column_text(row, 7) : entry_point;
        bool is_driver = strncmp(api, "cu", 2) == 0 && isupper((unsigned char)api[2]);
        int64_t id = column_integer(row, 6), result = column_integer(row, 4);
        int64_t kind = column_integer(row, 8);
        if (kind == CALL_PROFILER) {
            write_stall(exported, row, entry_point);
            continue;
        }
        if (id == UNKNOWN)
            id = last = wrapping_sum(last, 1);
        trace_event_begin(trace, 'X', is_driver ? "cuda_driver" : "cuda_runtime", api,
                          (struct trace_track){exported->pid, column_integer(row, 1)},
                          trace_time(exported, column_integer(row, 2)));
        trace_event_microseconds(trace, "dur", column_integer(row, 3));
        trace_event_begin_arguments(trace);
        trace_event_integer(trace, "correlation", wrapping_sum(exported->last_id, id));
        trace_event_integer(trace, "result", result ? result : UNKNOWN);
        trace_event_integer(trace, "lost", kind == CALL_LOST ? 1 : UNKNOWN);
        trace_event_text(trace, "entry point", strcmp(api, entry_point) != 0 ? entry_point : NULL);
        trace_event_text(trace, "called from", column_text(row, 5));
        if (column_integer(row, 6) == UNKNOWN)
            write_operator(trace, row, 9);
        trace_event_end_arguments(trace);
    }
    return last;
}

static int64_t device_pid(struct exported_session *exported, struct device_tracks *tracks,
                          int64_t device) {
    bool added = false;
    int64_t *pid =
        memory_check(map_put(&tracks->pids, &device, sizeof device, sizeof *pid, &added));
    if (added) {
        *pid = trace_event_claim_pid(exported->trace, device > 0 ? device : UNKNOWN);
        char *name = device == UNKNOWN
                         ? memory_format("GPU of %s", exported->label)
                         : memory_format("GPU %" PRId64 " of %s", device, exported->label);
        trace_event_name_track(exported->trace, "process_name", (struct trace_track){*pid, 0},
                               name);
        free(name);
    }
    return *pid;
}

static struct trace_track stream_track(struct exported_session *exported,
                                       struct device_tracks *tracks, sqlite3_stmt *row,
                                       int64_t start_ns) {
    const int64_t key[] = {column_integer(row, DEVICE), column_integer(row, STREAM)};
    struct track_lanes *lanes =
        memory_check(map_put(&tracks->streams, key, sizeof key, sizeof *lanes, NULL));
    char name[LABEL_SIZE] = "stream";
    if (key[1] != UNKNOWN)
        snprintf(name, sizeof name, "stream %" PRId64, key[1]);
    struct trace_track track = {device_pid(exported, tracks, key[0]), key[1]};
    track.tid = trace_event_choose_lane(exported->trace, lanes, track, name, start_ns,
                                        wrapping_sum(start_ns, column_integer(row, DURATION_NS)));
    return track;
}

static const char *memory_word(sqlite3_stmt *row, int column, char word[LABEL_SIZE / 4]) {
    const char *text = column_text(row, column);
    snprintf(word, LABEL_SIZE / 4, "%s", text ? text : "unknown");
    word[0] = (char)toupper((unsigned char)word[0]);
    return word;
}

/* Readers of the dialect take a copy's direction and memory from its name. */
static const char *operation_name(sqlite3_stmt *row, char label[LABEL_SIZE]) {
    char source[LABEL_SIZE / 4], target[LABEL_SIZE / 4];
    const char *direction = column_text(row, DIRECTION);
    if (column_integer(row, KIND) == OPERATION_COPY)
        snprintf(label, LABEL_SIZE, "Memcpy %.16s (%s -> %s)", direction ? direction : "unknown",
                 memory_word(row, SOURCE, source), memory_word(row, TARGET, target));
    else if (column_integer(row, KIND) == OPERATION_MEMSET)
        snprintf(label, LABEL_SIZE, "Memset (%s)", memory_word(row, TARGET, target));
    else
        return column_text(row, NAME);
    return label;
}

static void write_dimensions(struct trace_writer *trace, const char *key, sqlite3_stmt *row,
                             int first) {
    if (column_integer(row, first) == UNKNOWN)
        return;
    json_begin_array(json_key(trace->json, key));
    for (int axis = 0; axis < 3; axis++)
        json_integer(trace->json, column_integer(row, first + axis));
    json_end_array(trace->json);
}

static void write_operation_arguments(struct exported_session *exported, sqlite3_stmt *row) {
    struct trace_writer *trace = exported->trace;
    int64_t result = column_integer(row, RESULT), static_bytes = column_integer(row, STATIC_SHARED);
    double gbps = column_real(row, BYTES) / column_real(row, DURATION_NS);
    double occupancy = column_real(row, OCCUPANCY);
    trace_event_begin_arguments(trace);
    trace_event_integer(trace, "host pid", exported->pid);
    trace_event_integer(trace, "device", column_integer(row, DEVICE));
    trace_event_integer(trace, "stream", column_integer(row, STREAM));
    trace_event_integer(trace, "correlation",
                        wrapping_sum(exported->last_id, column_integer(row, CORRELATION)));
    trace_event_text(trace, "called from", column_text(row, SOURCE_LINE));
    write_operator(trace, row, OPERATOR);
    for (int column = LIBRARY_TEXTS; column < LIBRARY_NUMBERS; column++)
        trace_event_text(trace, sqlite3_column_name(row, column), column_text(row, column));
    for (int column = LIBRARY_NUMBERS; column < sqlite3_column_count(row); column++)
        trace_event_integer(trace, sqlite3_column_name(row, column), column_integer(row, column));
    write_dimensions(trace, "grid", row, GRID);
    write_dimensions(trace, "block", row, BLOCK);
    trace_event_integer(trace, "registers per thread", column_integer(row, REGISTERS));
    trace_event_integer(trace, "shared memory",
                        wrapping_sum(static_bytes, column_integer(row, DYNAMIC_SHARED)));
    trace_event_integer(trace, "static shared memory", static_bytes);
    if (isfinite(100 * occupancy))
        json_decimal(json_key(trace->json, "est. achieved occupancy %"), "%.0f", 100 * occupancy);
    trace_event_integer(trace, "bytes", column_integer(row, BYTES));
    if (isfinite(gbps))
        json_decimal(json_key(trace->json, "memory bandwidth (GB/s)"), "%.6g", gbps);
    trace_event_integer(trace, "collective", column_integer(row, COLLECTIVE));
    trace_event_integer(trace, "graph id", column_integer(row, GRAPH));
    trace_event_integer(trace, "flags", column_integer(row, FLAGS));
    trace_event_integer(trace, "result", result ? result : UNKNOWN);
    trace_event_end_arguments(trace);
}

static void write_flow_end(struct trace_writer *trace, char phase, int64_t id,
                           struct trace_track track, int64_t time_ns) {
    trace_event_begin(trace, phase, "ac2g", "ac2g", track, time_ns);
    trace_event_integer(trace, "id", id);
    trace_event_text(trace, "bp", phase == 'f' ? "e" : NULL);
    trace_event_end(trace);
}

/* One that was not timed is a mark on its thread, at its call. */
static void write_operation(struct exported_session *exported, struct device_tracks *tracks,
                            sqlite3_stmt *row) {
    static const char *const CATEGORIES[] = {"kernel", "gpu_memcpy", "gpu_memset", "gpu_graph"};
    uint64_t kind = column_integer(row, KIND);
    int64_t call_ns = trace_time(exported, column_integer(row, CALL_NS));
    int64_t start_ns = trace_time(exported, column_integer(row, START_NS));
    bool timed = start_ns != UNKNOWN && column_integer(row, DURATION_NS) != UNKNOWN;
    struct trace_track host = {exported->pid, column_integer(row, THREAD)};
    struct trace_track track = timed ? stream_track(exported, tracks, row, start_ns) : host;
    char label[LABEL_SIZE];
    trace_event_begin(exported->trace, timed ? 'X' : 'i', CATEGORIES[MIN(kind, OPERATION_GRAPH)],
                      operation_name(row, label), track, timed ? start_ns : MAX(call_ns, 0));
    trace_event_microseconds(exported->trace, "dur",
                             timed ? column_integer(row, DURATION_NS) : UNKNOWN);
    write_operation_arguments(exported, row);
    if (timed && call_ns != UNKNOWN) {
        int64_t id = wrapping_sum(exported->last_id, column_integer(row, ID));
        write_flow_end(exported->trace, 's', id, host, call_ns);
        /* A flow cannot go back in time, and an idle stream's bracket opens before its call. */
        int64_t end_ns = wrapping_sum(start_ns, column_integer(row, DURATION_NS));
        write_flow_end(exported->trace, 'f', id, track,
                       call_ns < end_ns ? MAX(start_ns, call_ns) : start_ns);
    }
}

static void write_operations(struct exported_session *exported) {
    struct device_tracks tracks = {0};
    sqlite3_stmt *row = session_query(exported->session, SQL_LIST_TRACE_OPERATIONS, NO_VALUES);
    while (session_step(exported->session, row))
        write_operation(exported, &tracks, row);
    MAP_EACH (struct track_lanes, lanes, &tracks.streams)
        ARRAY_FREE(lanes->list);
    map_clear(&tracks.streams);
    map_clear(&tracks.pids);
}

static void write_memory(struct exported_session *exported) {
    sqlite3_stmt *row = session_query(exported->session, SQL_LIST_TRACE_MEMORY, NO_VALUES);
    while (session_step(exported->session, row)) {
        bool pinned = column_integer(row, 0) == DEVICE_PINNED_HOST;
        trace_event_begin(
            exported->trace, 'C', "gpu_memory", pinned ? "pinned memory" : "memory of GPU",
            (struct trace_track){exported->pid, 0}, trace_time(exported, column_integer(row, 1)));
        trace_event_text(exported->trace, "id", column_text(row, 0));
        trace_event_begin_arguments(exported->trace);
        trace_event_integer(exported->trace, "bytes", column_integer(row, 2));
        trace_event_end_arguments(exported->trace);
    }
}

/* In the PyTorch profiler's form, which tells them from streams. */
static void write_thread_names(struct exported_session *exported) {
    FOR_EACH_ROW (exported->session, thread_row, row, "", NO_VALUES) {
        char *name = memory_format("thread %" PRId64 " (%s)", row.thread, row.name ? row.name : "");
        trace_event_name_track(exported->trace, "thread_name",
                               (struct trace_track){exported->pid, row.thread}, name);
        free(name);
    }
}

static void write_events(struct exported_session *exported) {
    write_thread_names(exported);
    write_ranges(exported);
    int64_t last = write_calls(exported);
    write_operations(exported);
    write_memory(exported);
    exported->last_id = wrapping_sum(exported->last_id, last);
}

/* A session's place. Times in the trace are small, since most readers hold them in a double. */
struct session_placement {
    int64_t first_ns, unix_ns; /* Its first moment, as stored and as Unix time (or UNKNOWN). */
    int64_t pid;
};

struct export_plan {
    ARRAY(struct session_placement) sessions;
    int64_t base_ns; /* The Unix time of the trace's 0, or UNKNOWN. */
};

static bool place_session(struct session *session, struct trace_writer *trace,
                          struct export_plan *plan, struct error *error) {
    struct session_placement place = {session_run(session, SQL_FIND_TRACE_START, NO_VALUES),
                                      UNKNOWN, 0};
    if (place.first_ns == UNKNOWN)
        place.first_ns = 0;
    sqlite3_stmt *row = session_query(session, SQL_DESCRIBE_FOR_TRACE, NO_VALUES);
    while (session_step(session, row)) {
        int64_t offset_ns = column_integer(row, SESSION_EPOCH_OFFSET_NS),
                pid = column_integer(row, SESSION_PID);
        place.pid = trace_event_claim_pid(trace, pid > 0 ? pid : UNKNOWN);
        if (offset_ns == UNKNOWN ||
            __builtin_add_overflow(offset_ns, column_integer(row, SESSION_ORIGIN_NS),
                                   &place.unix_ns) ||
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
    trace_event_text(trace, "name", column_text(row, 1));
    trace_event_text(trace, "uuid", column_text(row, 2));
#define WRITE_LIMIT(key, field) trace_event_integer(trace, key, limits.field);
    KINETO_DEVICE_KEYS(WRITE_LIMIT)
}

/* The keys that other tools look for, which can describe only one process. */
static void write_process_keys(struct trace_writer *trace, struct session *session) {
    struct json *json = trace->json;
    sqlite3_stmt *row = session_query(session, SQL_DESCRIBE_FOR_TRACE, NO_VALUES);
    while (session_step(session, row)) {
        if (column_integer(row, SESSION_RANK) == UNKNOWN)
            continue;
        json_break_line(json, 0);
        json_begin_object(json_key(json, "distributedInfo"));
        trace_event_integer(trace, "rank", column_integer(row, SESSION_RANK));
        trace_event_integer(trace, "world_size", column_integer(row, SESSION_WORLD_SIZE));
        json_end_object(json);
    }
    json_break_line(json, 0);
    json_begin_array(json_key(json, "deviceProperties"));
    row = session_query(session, SQL_LIST_TRACE_DEVICES, NO_VALUES);
    while (session_step(session, row)) {
        json_begin_object(json);
        trace_event_integer(trace, "id", column_integer(row, 0));
        write_device(trace, session, row);
        json_end_object(json);
    }
    json_end_array(json);
}

static char *label_session(sqlite3_stmt *row) {
    char *label = NULL;
    if (column_integer(row, SESSION_RANK) != UNKNOWN)
        words_append(&label, "rank %" PRId64 ": ", column_integer(row, SESSION_RANK));
    const char *name =
        column_text(row, column_text(row, SESSION_COMMAND) ? SESSION_COMMAND : SESSION_ID);
    words_append(&label, "%.*s", name ? width_head(name, COMMAND_WIDTH) : 0, name ? name : "");
    return label;
}

static void write_description(const struct exported_session *exported, sqlite3_stmt *row) {
    struct trace_writer *trace = exported->trace;
    struct trace_track track = {exported->pid, 0};
    trace_event_begin(trace, 'M', NULL, "warpline_session", track, 0);
    trace_event_begin_arguments(trace);
    trace_event_integer(
        trace, "clock_shift_ns",
        (int64_t)((uint64_t)column_integer(row, SESSION_ORIGIN_NS) - exported->shift_ns));
    for (int column = SESSION_ID; column <= SESSION_CLOCK; column++)
        trace_event_text(trace, sqlite3_column_name(row, column), column_text(row, column));
    for (int column = SESSION_RANK; column <= SESSION_EPOCH_OFFSET_NS; column++)
        trace_event_integer(trace, sqlite3_column_name(row, column), column_integer(row, column));
    trace_event_integer(trace, "process_id", column_integer(row, SESSION_PID));
    trace_event_integer(trace, "start_ns",
                        trace_time(exported, column_integer(row, SESSION_START_NS)));
    trace_event_integer(trace, "end_ns", trace_time(exported, column_integer(row, SESSION_END_NS)));
    trace_event_integer(trace, "missing_operations", column_integer(row, SESSION_ROWLESS));
    trace_event_end_arguments(trace);
    trace_event_name_track(trace, "process_name", track, exported->label);
    if (column_integer(row, SESSION_ROWLESS) > 0)
        terminal_message(
            "%s: warning: the trace lacks %s that the session only counted or summarised",
            session_path(exported->session),
            words_counted(column_real(row, SESSION_ROWLESS), "operation").text);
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
        trace_event_begin(exported->trace, 'M', NULL, "warpline_device",
                          (struct trace_track){exported->pid, 0}, 0);
        trace_event_begin_arguments(exported->trace);
        trace_event_integer(exported->trace, "id", column_integer(row, 0));
        write_device(exported->trace, session, row);
        trace_event_end_arguments(exported->trace);
    }
    write_events(exported);
    free(label);
}

static bool write_head(struct inputs *inputs, const struct filter *filter,
                       struct trace_writer *trace, struct export_plan *plan, struct error *error) {
    bool ok = true;
    json_begin_object(trace->json);
    trace_event_integer(trace, "schemaVersion", 1);
    trace_event_text(trace, "displayTimeUnit", "ns");
    for (size_t i = 0; ok && i < inputs->files.count; i++) {
        struct session *session = inputs_open(inputs, i, filter, error);
        if (session && inputs->files.count == 1)
            write_process_keys(trace, session);
        ok = session && place_session(session, trace, plan, error);
        session_close(session);
    }
    trace_event_integer(trace, "baseTimeNanoseconds", plan->base_ns);
    json_break_line(trace->json, 0);
    json_begin_array(json_key(trace->json, "traceEvents"));
    return ok;
}

bool perfetto_write(struct inputs *inputs, const struct filter *filter, FILE *out,
                    struct error *error) {
    struct trace_writer trace = trace_event_open(out);
    struct export_plan plan = {.base_ns = UNKNOWN};
    struct exported_session exported = {.trace = &trace};
    bool ok = write_head(inputs, filter, &trace, &plan, error);
    for (size_t i = 0; ok && i < plan.sessions.count; i++) {
        const struct session_placement *place = &plan.sessions.items[i];
        uint64_t first_ns = place->unix_ns == UNKNOWN ? 0 : place->unix_ns - plan.base_ns;
        exported.shift_ns = (int64_t)(first_ns - place->first_ns);
        exported.pid = place->pid;
        exported.session = inputs_open(inputs, i, filter, error);
        if (exported.session)
            write_session(&exported);
        ok = exported.session && session_check(exported.session, error);
        session_close(exported.session);
    }
    json_break_line(trace.json, 0);
    json_end_array(trace.json);
    json_end_object(trace.json);
    fputc('\n', out);
    ARRAY_FREE(plan.sessions);
    trace_event_close(&trace);
    return ok;
}
