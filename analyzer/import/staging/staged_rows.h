/* The tables of the staging database, declared as schema/layout.h describes. It also has a
 * session's tables for names, activities, signatures and counters, to which the ids here refer.
 *
 * A `process` is a key of the importer's choosing. Times are on the trace's own clock. */
#pragma once

#include "schema/layout.h"

/* Of two events with the same times, the one with the lower kind encloses the other. */
enum host_kind {
    HOST_FUNCTION, /* A call of a Python function, named "file(line): function". */
    HOST_RANGE,
    HOST_SPAN,
    HOST_OPERATOR,
    HOST_LIBRARY_CALL, /* A matrix product or a collective. */
    HOST_MARK,
    HOST_CALL,
    HOST_STALL, /* The profiler held up a thread. Its thread is UNKNOWN if the trace has none. */
    HOST_FORWARD_LINK,  /* At the start of an operator that has a backward node. */
    HOST_BACKWARD_LINK, /* At the start of that node. The two share a correlation. */
};
_Static_assert(HOST_CALL == 6, "the views of staging.sql have this number");

/* Whether a call that submits work must have a device record. */
enum expectation {
    RECORD_EXPECTED,
    RECORD_NOT_EXPECTED, /* The call had nothing to do, or the trace would say if it were lost. */
    RECORD_LOST,         /* The trace says so. */
};

// clang-format off
/* ---- What importers add */

#define COLUMNS_host_event_row(X) \
    X(INTEGER, process) \
    X(INTEGER, kind)        /* enum host_kind */ \
    X(ID,      name_id) \
    X(INTEGER, thread) \
    X(INTEGER, start_ns) \
    X(INTEGER, duration_ns) \
    X(INTEGER, correlation) /* 0 if there is none. */ \
    X(ID,      result) \
    X(ID,      expectation) /* enum expectation */ \
    X(ID,      detail_id)   /* An operator's shapes in names, or a library call's signature. */ \
    X(ID,      frames_id)   /* In names. */ \
    X(ID,      role)        /* enum operator_role */ \
    X(INTEGER, sequence) \
    X(ID,      operator_id) /* Of a call that names its own. Its shapes are then the detail. */ \
    X(ID,      is_backward)
DECLARE_TABLE(host_events, host_event_row)

#define COLUMNS_device_event_row(X) \
    X(INTEGER, process) \
    X(ID,      activity_id) \
    X(INTEGER, correlation) \
    X(INTEGER, stream) \
    X(INTEGER, start_ns) \
    X(INTEGER, duration_ns) \
    X(INTEGER, bytes) \
    X(ID,      flags) \
    X(ID,      result) \
    X(ID,      flags_complete) \
    X(ID,      graph_node_id) \
    X(ID,      signature_id) \
    X(ID,      operator_id) \
    X(ID,      frames_id) \
    X(ID,      shapes_id) \
    X(ID,      is_backward) \
    X(ID,      library_call) /* With `sequence`, where the operation names its own. */ \
    X(INTEGER, sequence)
DECLARE_TABLE(device_events, device_event_row)

/* CUPTI's synchronization record, which tells the streams that a call was about. */
#define COLUMNS_sync_record_row(X) \
    X(INTEGER, process) \
    X(INTEGER, correlation)       /* Of the call. */ \
    X(INTEGER, end_ns) \
    X(INTEGER, device)            /* With `stream`: the stream that the call names, if any. */ \
    X(INTEGER, stream) \
    X(INTEGER, event_correlation) /* Of the call that recorded the event that the call names. */ \
    X(INTEGER, event_device)      /* With `event_stream`: where that recorded it. */ \
    X(INTEGER, event_stream)
DECLARE_TABLE(sync_records, sync_record_row)

/* CUPTI numbers the streams of all of a process's devices in one series. */
#define COLUMNS_stream_detail_row(X) \
    X(INTEGER, process) \
    X(INTEGER, stream) \
    X(INTEGER, kind) /* enum stream_kind */ \
    X(INTEGER, priority) \
    X(TEXT,    name)
DECLARE_TABLE(stream_details, stream_detail_row, .key = "process, stream")

/* A thread may have several. The last one added counts. */
#define COLUMNS_thread_name_row(X) \
    X(INTEGER, process) \
    X(INTEGER, thread) \
    X(TEXT,    name)
DECLARE_TABLE(thread_names, thread_name_row)

/* A device's memory in use from this moment on. */
#define COLUMNS_level_event_row(X) \
    X(INTEGER, process) \
    X(INTEGER, device) \
    X(INTEGER, time_ns) \
    X(INTEGER, live_bytes)
DECLARE_TABLE(level_events, level_event_row)

#define COLUMNS_memory_event_row(X) \
    X(INTEGER, process) \
    X(TEXT,    kind) /* A kind of the session's `allocations`, or NULL for a release. */ \
    X(INTEGER, device) \
    X(INTEGER, address) \
    X(INTEGER, time_ns) \
    X(INTEGER, bytes)
DECLARE_TABLE(memory_events, memory_event_row)

#define COLUMNS_counter_process_row(X) \
    X(KEY,     launch_id) \
    X(INTEGER, process)
DECLARE_TABLE(counter_processes, counter_process_row)

/* ---- What write/ keeps of one process between its passes */

/* Calls, each with the range and the call site that enclose it. Those two ids are the session's. */
#define COLUMNS_attributed_call_row(X) \
    X(INTEGER, correlation) \
    X(INTEGER, start_ns) \
    X(INTEGER, duration_ns) \
    X(ID,      name_id) \
    X(INTEGER, thread) \
    X(ID,      result) \
    X(ID,      range_id) \
    X(ID,      stack_id) \
    X(ID,      expectation) \
    X(ID,      outer_correlation) /* Of the runtime call that a driver call carries out. */ \
    X(ID,      follows_failure) /* The thread's first success here since it failed here. */ \
    X(ID,      operator_call)   /* A number for each call of an outermost operator. */ \
    X(ID,      library_call)    /* Likewise of a library. The next two describe that call. */ \
    X(ID,      signature_id) \
    X(INTEGER, sequence)
DECLARE_TABLE(attributed_calls, attributed_call_row)

/* The calls that should have submitted work, of which there is no record. */
#define COLUMNS_unanswered_call_row(X) \
    X(KEY,     call_id)     /* In the session. */ \
    X(INTEGER, correlation) \
    X(INTEGER, start_ns)    /* In the session. */ \
    X(INTEGER, submission)  /* enum submission */ \
    X(INTEGER, run)         /* The same for calls with no answered one between them. */
DECLARE_TABLE(unanswered_calls, unanswered_call_row)

/* The calls that recorded an event or waited, and succeeded. */
#define COLUMNS_sync_call_row(X) \
    X(INTEGER, correlation) \
    X(INTEGER, start_ns) \
    X(INTEGER, role) /* enum sync_role */ \
    X(INTEGER, thread)
DECLARE_TABLE(sync_calls, sync_call_row, .key = "correlation, start_ns")
// clang-format on
