/* Records one intercepted call, on the thread that makes it. A wrapper goes through these steps:
 *
 *     call_enter, call_start, the driver, call_stop, call_leave
 *
 * Calls may nest: one that is entered between another's start and stop is recorded as if it stood
 * alone. Keeping out the calls that are not the program's own is a separate job, that of
 * base/reentry.h. */
#pragma once

#include "preload/base/driver.h"
#include "preload/call/gate.h"
#include "preload/call/program_thread.h"

struct call_route {
    const struct entry_point *entry;
    void *target;
};

struct driver_call {
    struct call_route route;
    struct program_thread *thread;
    struct record_decision decision;
    uint16_t entry;    /* The index of `route.entry`. */
    bool has_origin;   /* The stack and the range are filled in, or are not wanted. */
    bool is_in_window; /* Calls get rows now, even if one of this kind does not. */
    bool is_shown;     /* As its thread's call in progress. */
    uint32_t stack_id, range_id;
    int cost_weight; /* How many calls' cost this one's stands for; 0 if it reads no clock. */
    CUresult result;
    int64_t entered_ns, start_ns, stop_ns;
    /* Time in the recorder that the program's call would otherwise have taken: all of it, and the
     * part that came before the driver was called. */
    int64_t waited_ns, waited_before_ns;
};

/* False if nothing is being recorded, so that the call is only to be forwarded. */
bool call_enter(struct driver_call *call, struct call_route route);
void call_start(struct driver_call *call);
bool call_stop(struct driver_call *call, CUresult result); /* Whether it succeeded. */
CUresult call_leave(struct driver_call *call);

/* Before `call_start`: gives a row to a call that the gate gave none. */
void call_give_row(struct driver_call *call);

/* Shows the thread as inside the call until it leaves, in case it never does. For a call with a
 * row, `call_start` does this too. Of nested calls, the outermost one that asks is shown. */
void call_show_in_progress(struct driver_call *call);

/* Fills in the call's stack and range, once. */
void call_capture_origin(struct driver_call *call);

/* Turns a stream 0 into the handle of the default stream that this entry point means by it. */
static inline CUstream call_route_stream(struct call_route route, CUstream stream) {
    if (stream)
        return stream;
    return route.entry->form & FORM_PER_THREAD ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static inline CUstream call_resolve_stream(const struct driver_call *call, CUstream stream) {
    return call_route_stream(call->route, stream);
}

/* As `thread_streams_get`, for a stream as the program gave it. */
static inline const struct used_stream *call_get_stream(const struct driver_call *call,
                                                        CUstream stream) {
    return thread_streams_get(&call->thread->streams, call_resolve_stream(call, stream),
                              call->thread->timing);
}

/* Whether work that the call sends to the stream goes into a graph, and does not run. */
static inline bool call_is_captured(const struct driver_call *call, CUstream stream) {
    return streams_is_capturing(call_resolve_stream(call, stream));
}

/* The call is about to put work that is no operation into the stream. Returns the stream, or NULL
 * if it is not known or timing is off. */
const struct used_stream *call_disturb_stream(const struct driver_call *call, CUstream stream);
