/* Writes Trace Event JSON, one event to a line, and hands out its process and thread numbers. */
#pragma once

#include "support/array.h"
#include "support/map.h"

#include <stdio.h>

/* A zeroed one with `out` set is ready. */
struct trace_writer {
    FILE *out;
    int64_t events;
    struct map pids;
    int64_t last_spare_pid, last_spare_tid;
};

struct track {
    int64_t pid, tid;
};

/* `wanted`, or another number if that is taken or is no pid. */
int64_t trace_claim_pid(struct trace_writer *trace, int64_t wanted);

/* Opens an event, to which fields are added until `trace_end`. A NULL category is left out. */
void trace_begin(struct trace_writer *trace, char phase, const char *category, const char *name,
                 struct track track, int64_t time_ns);
void trace_end(struct trace_writer *trace);

/* Each adds a field to the open object, after its first, and nothing for UNKNOWN or NULL. */
void trace_integer(struct trace_writer *trace, const char *key, int64_t value);
void trace_text(struct trace_writer *trace, const char *key, const char *text);
void trace_microseconds(struct trace_writer *trace, const char *key, int64_t time_ns);

/* Opens "args" with its first field. `trace_end_arguments` closes the event too. */
void trace_begin_arguments(struct trace_writer *trace, const char *key, int64_t value);
void trace_end_arguments(struct trace_writer *trace);

/* `what` is "process_name" or "thread_name". */
void trace_name_track(struct trace_writer *trace, const char *what, struct track track,
                      const char *name);

struct spill_track {
    int64_t tid, end_ns;
};

/* Viewers drop slices of one track that overlap without nesting, so these spill into more tracks.
 * A zeroed one is empty; free its `list`. */
struct lanes {
    ARRAY(struct spill_track) list;
};

/* A free track for a slice, given in order of start. The first has the tid `wanted`, unless that is
 * UNKNOWN or no tid. A new track is given the name. */
int64_t trace_choose_lane(struct trace_writer *trace, struct lanes *lanes, struct track wanted,
                          const char *name, int64_t start_ns, int64_t end_ns);
