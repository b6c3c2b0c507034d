#include "analyzer/export/trace_event.h"

#include <inttypes.h>

/* Above the largest pid of Linux. */
enum { FIRST_SPARE_ID = 1 << 23, MOST_LANES = 256 };

static bool is_id(int64_t number) {
    return number >= 0 && number < FIRST_SPARE_ID;
}

struct trace_writer trace_event_open(FILE *out) {
    return (struct trace_writer){.json = json_open(out, JSON_SPACED)};
}

void trace_event_close(struct trace_writer *trace) {
    json_close(trace->json);
    map_clear(&trace->pids);
}

int64_t trace_event_claim_pid(struct trace_writer *trace, int64_t wanted) {
    bool added = false;
    if (is_id(wanted))
        memory_check(map_put(&trace->pids, &wanted, sizeof wanted, 0, &added));
    return added ? wanted : FIRST_SPARE_ID + ++trace->last_spare_pid;
}

void trace_event_integer(struct trace_writer *trace, const char *key, int64_t value) {
    if (value != UNKNOWN)
        json_integer(json_key(trace->json, key), value);
}

void trace_event_text(struct trace_writer *trace, const char *key, const char *text) {
    if (text)
        json_text(json_key(trace->json, key), text);
}

void trace_event_microseconds(struct trace_writer *trace, const char *key, int64_t time_ns) {
    if (time_ns != UNKNOWN)
        json_decimal(json_key(trace->json, key), "%s%" PRId64 ".%03" PRId64, time_ns < 0 ? "-" : "",
                     imaxabs(time_ns) / NS_PER_US, imaxabs(time_ns) % NS_PER_US);
}

void trace_event_begin(struct trace_writer *trace, char phase, const char *category,
                       const char *name, struct trace_track track, int64_t time_ns) {
    json_break_line(trace->json, 0);
    json_begin_object(trace->json);
    trace_event_text(trace, "ph", (const char[]){phase, '\0'});
    trace_event_text(trace, "cat", category);
    trace_event_text(trace, "name", name);
    trace_event_integer(trace, "pid", track.pid);
    trace_event_integer(trace, "tid", track.tid == UNKNOWN ? 0 : track.tid);
    trace_event_microseconds(trace, "ts", time_ns);
}

void trace_event_end(struct trace_writer *trace) {
    json_end_object(trace->json);
}

void trace_event_begin_arguments(struct trace_writer *trace) {
    json_begin_object(json_key(trace->json, "args"));
}

void trace_event_end_arguments(struct trace_writer *trace) {
    json_end_object(trace->json);
    trace_event_end(trace);
}

void trace_event_name_track(struct trace_writer *trace, const char *what, struct trace_track track,
                            const char *name) {
    trace_event_begin(trace, 'M', NULL, what, track, 0);
    trace_event_begin_arguments(trace);
    trace_event_text(trace, "name", name);
    trace_event_end_arguments(trace);
}

int64_t trace_event_choose_lane(struct trace_writer *trace, struct track_lanes *lanes,
                                struct trace_track wanted, const char *name, int64_t start_ns,
                                int64_t end_ns) {
    size_t lane = 0;
    while (lane < lanes->list.count && lane + 1 < MOST_LANES &&
           lanes->list.items[lane].end_ns > start_ns)
        lane++;
    if (lane == lanes->list.count) {
        /* Perfetto takes thread 0 for its process's main thread. */
        if (lane || !is_id(wanted.tid) || !wanted.tid)
            wanted.tid = FIRST_SPARE_ID + ++trace->last_spare_tid;
        ARRAY_PUSH(lanes->list, {wanted.tid, end_ns});
        trace_event_name_track(trace, "thread_name", wanted, name);
    }
    lanes->list.items[lane].end_ns = end_ns;
    return lanes->list.items[lane].tid;
}
