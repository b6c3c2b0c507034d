/* Writes Trace Event JSON, one event to a line, and hands out its process and thread numbers. */
#pragma once

#include "analyzer/text/json.h"
#include "support/array.h"
#include "support/map.h"

#include <stdio.h>

struct trace_writer {
    struct json *json; /* The caller writes what surrounds the events. */
    struct map pids;
    int64_t last_spare_pid, last_spare_tid;
};

struct trace_track {
    int64_t pid, tid;
};

struct trace_writer trace_event_open(FILE *out);
void trace_event_close(struct trace_writer *trace);

/* `wanted`, or another number if that is taken or is no pid. */
int64_t trace_event_claim_pid(struct trace_writer *trace, int64_t wanted);

/* Opens an event, to which fields are added until `trace_event_end`. A NULL category is left out.
 */
void trace_event_begin(struct trace_writer *trace, char phase, const char *category,
                       const char *name, struct trace_track track, int64_t time_ns);
void trace_event_end(struct trace_writer *trace);

/* Each adds a field to the open object, and nothing for UNKNOWN or NULL. */
void trace_event_integer(struct trace_writer *trace, const char *key, int64_t value);
void trace_event_text(struct trace_writer *trace, const char *key, const char *text);
void trace_event_microseconds(struct trace_writer *trace, const char *key, int64_t time_ns);

/* Opens "args". `trace_event_end_arguments` closes the event too. */
void trace_event_begin_arguments(struct trace_writer *trace);
void trace_event_end_arguments(struct trace_writer *trace);

/* `what` is "process_name" or "thread_name". */
void trace_event_name_track(struct trace_writer *trace, const char *what, struct trace_track track,
                            const char *name);

struct spill_track {
    int64_t tid, end_ns;
};

/* Viewers drop slices of one track that overlap without nesting, so these spill into more tracks.
 * A zeroed one is empty; free its `list`. */
struct track_lanes {
    ARRAY(struct spill_track) list;
};

/* A free track for a slice, given in order of start. The first has the tid `wanted`, unless that is
 * UNKNOWN or no tid. A new track is given the name. */
int64_t trace_event_choose_lane(struct trace_writer *trace, struct track_lanes *lanes,
                                struct trace_track wanted, const char *name, int64_t start_ns,
                                int64_t end_ns);
