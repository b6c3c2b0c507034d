/* The part of the Perfetto export that writes one session's events. */
#pragma once

#include "analyzer/export/trace_event.h"
#include "schema/session.h"

struct exported_session {
    struct trace_writer *trace;
    struct session *session;
    const char *label; /* For the names of its tracks. */
    int64_t pid;
    int64_t shift_ns; /* A stored moment plus this is a time in the trace. */
    int64_t last_id;  /* Of correlations and flows, in all sessions so far. */
};

/* A moment in the trace, or UNKNOWN. A damaged one wraps around. */
int64_t perfetto_time(const struct exported_session *exported, int64_t moment_ns);

/* Ranges, calls, operations and memory. A failure stays in the session. */
void perfetto_write_events(struct exported_session *exported);
