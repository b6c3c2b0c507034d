#include "analyzer/export/perfetto_events.h"

#include "analyzer/export/perfetto.sql.h"
#include "schema/rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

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
    GRID,
    BLOCK = GRID + 3
};

enum { LABEL_SIZE = 96 };

struct device_tracks {
    struct map pids;    /* device -> int64_t */
    struct map streams; /* device and stream -> struct lanes */
};

static int64_t wrapping_sum(int64_t a, int64_t b) {
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : (int64_t)((uint64_t)a + (uint64_t)b);
}

int64_t perfetto_time(const struct exported_session *exported, int64_t moment_ns) {
    return wrapping_sum(moment_ns, exported->shift_ns);
}

static void write_ranges(struct exported_session *exported) {
    static const char *const CATEGORIES[] = {
        [RANGE_NESTED] = "user_annotation",
        [RANGE_SPAN] = "nvtx_span",
        [RANGE_MARK] = "nvtx_mark",
        [RANGE_OPERATOR] = "cpu_op",
    };
    struct trace_writer *trace = exported->trace;
    struct lanes spans = {0};
    sqlite3_stmt *row = session_query(exported->session, SQL_LIST_TRACE_RANGES, NO_VALUES);
    while (session_step(exported->session, row)) {
        uint64_t kind = column_integer(row, 0);
        int64_t thread = column_integer(row, 2), duration_ns = column_integer(row, 4);
        int64_t start_ns = perfetto_time(exported, column_integer(row, 3));
        bool open = duration_ns == UNKNOWN && kind != RANGE_MARK;
        struct track track = {exported->pid, thread};
        if (kind == RANGE_SPAN)
            track.tid = trace_choose_lane(trace, &spans, (struct track){track.pid, UNKNOWN},
                                          "start/end ranges", start_ns,
                                          open ? INT64_MAX : wrapping_sum(start_ns, duration_ns));
        trace_begin(trace,
                    (char)(open                 ? 'B'
                           : kind == RANGE_MARK ? 'i'
                                                : 'X'),
                    CATEGORIES[kind < COUNT_OF(CATEGORIES) ? kind : 0], column_text(row, 1), track,
                    start_ns);
        trace_microseconds(trace, "dur", kind == RANGE_MARK ? UNKNOWN : duration_ns);
        trace_begin_arguments(trace, "host pid", exported->pid);
        trace_integer(trace, "host tid", kind == RANGE_SPAN ? thread : UNKNOWN);
        trace_integer(trace, "open", open ? 1 : UNKNOWN);
        trace_end_arguments(trace);
    }
    ARRAY_FREE(spans.list);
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
        if (id == UNKNOWN)
            id = last = wrapping_sum(last, 1);
        trace_begin(trace, 'X', is_driver ? "cuda_driver" : "cuda_runtime", api,
                    (struct track){exported->pid, column_integer(row, 1)},
                    perfetto_time(exported, column_integer(row, 2)));
        trace_microseconds(trace, "dur", column_integer(row, 3));
        trace_begin_arguments(trace, "correlation", wrapping_sum(exported->last_id, id));
        trace_integer(trace, "result", result ? result : UNKNOWN);
        trace_text(trace, "entry point", strcmp(api, entry_point) != 0 ? entry_point : NULL);
        trace_text(trace, "called from", column_text(row, 5));
        trace_end_arguments(trace);
    }
    return last;
}

static int64_t device_pid(struct exported_session *exported, struct device_tracks *tracks,
                          int64_t device) {
    bool added = false;
    int64_t *pid =
        memory_check(map_put(&tracks->pids, &device, sizeof device, sizeof *pid, &added));
    if (added) {
        *pid = trace_claim_pid(exported->trace, device > 0 ? device : UNKNOWN);
        char *name = device == UNKNOWN
                         ? memory_format("GPU of %s", exported->label)
                         : memory_format("GPU %" PRId64 " of %s", device, exported->label);
        trace_name_track(exported->trace, "process_name", (struct track){*pid, 0}, name);
        free(name);
    }
    return *pid;
}

static struct track stream_track(struct exported_session *exported, struct device_tracks *tracks,
                                 sqlite3_stmt *row, int64_t start_ns) {
    const int64_t key[] = {column_integer(row, DEVICE), column_integer(row, STREAM)};
    struct lanes *lanes =
        memory_check(map_put(&tracks->streams, key, sizeof key, sizeof *lanes, NULL));
    char name[LABEL_SIZE] = "stream";
    if (key[1] != UNKNOWN)
        snprintf(name, sizeof name, "stream %" PRId64, key[1]);
    struct track track = {device_pid(exported, tracks, key[0]), key[1]};
    track.tid = trace_choose_lane(exported->trace, lanes, track, name, start_ns,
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
    if (column_integer(row, first) != UNKNOWN)
        fprintf(trace->out, ", \"%s\": [%" PRId64 ", %" PRId64 ", %" PRId64 "]", key,
                column_integer(row, first), column_integer(row, first + 1),
                column_integer(row, first + 2));
}

static void write_operation_arguments(struct exported_session *exported, sqlite3_stmt *row) {
    struct trace_writer *trace = exported->trace;
    int64_t result = column_integer(row, RESULT), static_bytes = column_integer(row, STATIC_SHARED);
    double gbps = column_real(row, BYTES) / column_real(row, DURATION_NS);
    double occupancy = column_real(row, OCCUPANCY);
    trace_begin_arguments(trace, "host pid", exported->pid);
    trace_integer(trace, "device", column_integer(row, DEVICE));
    trace_integer(trace, "stream", column_integer(row, STREAM));
    trace_integer(trace, "correlation",
                  wrapping_sum(exported->last_id, column_integer(row, CORRELATION)));
    write_dimensions(trace, "grid", row, GRID);
    write_dimensions(trace, "block", row, BLOCK);
    trace_integer(trace, "registers per thread", column_integer(row, REGISTERS));
    trace_integer(trace, "shared memory",
                  wrapping_sum(static_bytes, column_integer(row, DYNAMIC_SHARED)));
    trace_integer(trace, "static shared memory", static_bytes);
    if (isfinite(occupancy))
        fprintf(trace->out, ", \"est. achieved occupancy %%\": %.0f", 100 * occupancy);
    trace_integer(trace, "bytes", column_integer(row, BYTES));
    if (isfinite(gbps))
        fprintf(trace->out, ", \"memory bandwidth (GB/s)\": %.6g", gbps);
    trace_integer(trace, "graph id", column_integer(row, GRAPH));
    trace_integer(trace, "flags", column_integer(row, FLAGS));
    trace_integer(trace, "result", result ? result : UNKNOWN);
    trace_end_arguments(trace);
}

static void write_flow_end(struct trace_writer *trace, char phase, int64_t id, struct track track,
                           int64_t time_ns) {
    trace_begin(trace, phase, "ac2g", "ac2g", track, time_ns);
    trace_integer(trace, "id", id);
    trace_text(trace, "bp", phase == 'f' ? "e" : NULL);
    trace_end(trace);
}

/* One that was not timed is a mark on its thread, at its call. */
static void write_operation(struct exported_session *exported, struct device_tracks *tracks,
                            sqlite3_stmt *row) {
    static const char *const CATEGORIES[] = {"kernel", "gpu_memcpy", "gpu_memset", "gpu_graph"};
    uint64_t kind = column_integer(row, KIND);
    int64_t call_ns = perfetto_time(exported, column_integer(row, CALL_NS));
    int64_t start_ns = perfetto_time(exported, column_integer(row, START_NS));
    bool timed = start_ns != UNKNOWN && column_integer(row, DURATION_NS) != UNKNOWN;
    struct track host = {exported->pid, column_integer(row, THREAD)};
    struct track track = timed ? stream_track(exported, tracks, row, start_ns) : host;
    char label[LABEL_SIZE];
    trace_begin(exported->trace, timed ? 'X' : 'i', CATEGORIES[MIN(kind, OPERATION_GRAPH)],
                operation_name(row, label), track, timed ? start_ns : MAX(call_ns, 0));
    trace_microseconds(exported->trace, "dur", timed ? column_integer(row, DURATION_NS) : UNKNOWN);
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
    MAP_EACH (struct lanes, lanes, &tracks.streams)
        ARRAY_FREE(lanes->list);
    map_clear(&tracks.streams);
    map_clear(&tracks.pids);
}

static void write_memory(struct exported_session *exported) {
    sqlite3_stmt *row = session_query(exported->session, SQL_LIST_TRACE_MEMORY, NO_VALUES);
    while (session_step(exported->session, row)) {
        bool pinned = column_integer(row, 0) == DEVICE_PINNED_HOST;
        trace_begin(exported->trace, 'C', "gpu_memory", pinned ? "pinned memory" : "memory of GPU",
                    (struct track){exported->pid, 0},
                    perfetto_time(exported, column_integer(row, 1)));
        trace_text(exported->trace, "id", column_text(row, 0));
        trace_begin_arguments(exported->trace, "bytes", column_integer(row, 2));
        trace_end_arguments(exported->trace);
    }
}

void perfetto_write_events(struct exported_session *exported) {
    write_ranges(exported);
    int64_t last = write_calls(exported);
    write_operations(exported);
    write_memory(exported);
    exported->last_id = wrapping_sum(exported->last_id, last);
}
