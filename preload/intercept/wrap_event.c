/* Wrappers for the program's events, and for waiting on events and streams. */
#include "preload/call/dependencies.h"
#include "preload/cuda/program_events.h"
#include "preload/intercept/wrappers.h"

#define WRAP_RECORD(wrapper, parameters, arguments)                                                \
    WRAP_CALL(wrapper, parameters, arguments,                                                      \
              struct event_recording recording = dependencies_before_record(&call, event, stream), \
              dependencies_after_record(&call, &recording))

#define WRAP_WAIT(wrapper, parameters, arguments, before)                                          \
    WRAP_CALL(wrapper, parameters, arguments, struct pending_wait wait = (before),                 \
              dependencies_after_wait(&call, &wait))

// clang-format off
WRAP_RECORD(event_record, (CUevent event, CUstream stream), (event, stream))

WRAP_RECORD(event_record_with_flags, (CUevent event, CUstream stream, unsigned flags),
    (event, stream, flags))

WRAP_WAIT(stream_wait_event, (CUstream stream, CUevent event, unsigned flags),
    (stream, event, flags), dependencies_before_stream_waits(&call, stream, event))

WRAP_WAIT(event_wait, (CUevent event), (event),
    dependencies_before_host_waits_for_event(&call, event))

WRAP_WAIT(stream_wait, (CUstream stream), (stream),
    dependencies_before_host_waits_for_stream(&call, stream))

WRAP_QUIET(event_query, (CUevent event), (event), true, )
WRAP_CALL(event_destroy, (CUevent event), (event), program_events_note_destruction(event), )

/* Any process that has an interprocess event may record it. */
WRAP_CALL(event_export, (CUipcEventHandle *out, CUevent event), (out, event), ,
    program_events_note_unseen_records(event))

WRAP_CALL(event_import, (CUevent *out, CUipcEventHandle handle), (out, handle), ,
    program_events_note_unseen_records(*out))

/* These four stand for every stream of a context, which a dependency cannot say. */
WRAP_CALL(context_record_event, (CUcontext context, CUevent event), (context, event), ,
    program_events_forget(event))

WRAP_CALL(green_record_event, (CUgreenCtx context, CUevent event), (context, event), ,
    program_events_forget(event))

WRAP_CALL(context_wait_event, (CUcontext context, CUevent event), (context, event), ,
    dependencies_after_context_waits(event))

WRAP_CALL(green_wait_event, (CUgreenCtx context, CUevent event), (context, event), ,
    dependencies_after_context_waits(event))
// clang-format on
