#include "analyzer/export/trace_event.h"

#include "analyzer/text/json.h"

#include <inttypes.h>

/* Above the largest pid of Linux. */
enum { FIRST_SPARE_ID = 1 << 23, MOST_LANES = 256 };

static bool is_id(int64_t number) {
    return number >= 0 && number < FIRST_SPARE_ID;
}

int64_t trace_claim_pid(struct trace_writer *trace, int64_t wanted) {
    bool added = false;
    if (is_id(wanted))
        memory_check(map_put(&trace->pids, &wanted, sizeof wanted, 0, &added));
    return added ? wanted : FIRST_SPARE_ID + ++trace->last_spare_pid;
}

void trace_integer(struct trace_writer *trace, const char *key, int64_t value) {
    if (value != UNKNOWN)
        fprintf(trace->out, ", \"%s\": %" PRId64, key, value);
}

void trace_text(struct trace_writer *trace, const char *key, const char *text) {
    if (!text)
        return;
    fprintf(trace->out, ", \"%s\": ", key);
    json_write_text(trace->out, text);
}

void trace_microseconds(struct trace_writer *trace, const char *key, int64_t time_ns) {
    if (time_ns != UNKNOWN)
        fprintf(trace->out, ", \"%s\": %s%" PRId64 ".%03" PRId64, key, time_ns < 0 ? "-" : "",
                imaxabs(time_ns) / NS_PER_US, imaxabs(time_ns) % NS_PER_US);
}

void trace_begin(struct trace_writer *trace, char phase, const char *category, const char *name,
                 struct track track, int64_t time_ns) {
    fprintf(trace->out, "%s\n{\"ph\": \"%c\"", trace->events++ ? "," : "", phase);
    trace_text(trace, "cat", category);
    trace_text(trace, "name", name);
    trace_integer(trace, "pid", track.pid);
    trace_integer(trace, "tid", track.tid == UNKNOWN ? 0 : track.tid);
    trace_microseconds(trace, "ts", time_ns);
}

void trace_end(struct trace_writer *trace) {
    fputc('}', trace->out);
}

void trace_begin_arguments(struct trace_writer *trace, const char *key, int64_t value) {
    fprintf(trace->out, ", \"args\": {\"%s\": %" PRId64, key, value);
}

void trace_end_arguments(struct trace_writer *trace) {
    fputs("}}", trace->out);
}

void trace_name_track(struct trace_writer *trace, const char *what, struct track track,
                      const char *name) {
    trace_begin(trace, 'M', NULL, what, track, 0);
    fputs(", \"args\": {\"name\": ", trace->out);
    json_write_text(trace->out, name);
    trace_end_arguments(trace);
}

int64_t trace_choose_lane(struct trace_writer *trace, struct lanes *lanes, struct track wanted,
                          const char *name, int64_t start_ns, int64_t end_ns) {
    size_t lane = 0;
    while (lane < lanes->list.count && lane + 1 < MOST_LANES &&
           lanes->list.items[lane].end_ns > start_ns)
        lane++;
    if (lane == lanes->list.count) {
        /* Perfetto takes thread 0 for its process's main thread. */
        if (lane || !is_id(wanted.tid) || !wanted.tid)
            wanted.tid = FIRST_SPARE_ID + ++trace->last_spare_tid;
        ARRAY_PUSH(lanes->list, {wanted.tid, end_ns});
        trace_name_track(trace, "thread_name", wanted, name);
    }
    lanes->list.items[lane].end_ns = end_ns;
    return lanes->list.items[lane].tid;
}
