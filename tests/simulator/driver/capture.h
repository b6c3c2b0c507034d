/* Stream capture, and what it forbids. */
#pragma once

#include "tests/simulator/driver/stream.h"

struct capture {
    struct handle handle;
    struct stream *origin;
    struct graph *graph;
    CUstreamCaptureMode mode;
    pid_t thread;
    bool invalidated;
};

CUresult capture_add(struct stream *stream, const struct work *work);

/* Makes the stream wait for an event that was recorded in the capture with this id. */
CUresult capture_join(struct stream *stream, int64_t capture_id);

/* Takes the stream out of its capture, if any. The capture ends with its first stream. */
void capture_leave(struct stream *stream);

/* Whether this is the legacy stream, and a blocking stream of its context is capturing. */
bool capture_blocks_legacy(const struct stream *stream);

/* Each of these fails, and invalidates the captures concerned, if the use is forbidden now. All but
 * the first, which is a program's own mistake, are breaches. */
CUresult capture_check_legacy_use(const struct stream *stream);
CUresult capture_check_unsafe_call(const struct call *call);
CUresult capture_check_stream_wait(const struct call *call, const struct stream *stream);
CUresult capture_check_context_wait(const struct call *call, const struct context *context);
