#include "tests/simulator/driver/capture.h"

#include "tests/simulator/driver/graph.h"

#include <unistd.h>

static struct handle_table captures = HANDLE_TABLE(capture);
static __thread CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static void set_capture(struct stream *stream, struct capture *capture) {
    if (!(stream->flags & CU_STREAM_NON_BLOCKING))
        stream->context->blocking_captures += capture ? 1 : -1;
    stream->capture = capture;
    stream->last_captured = NULL;
}

CUresult capture_add(struct stream *stream, const struct work *work) {
    struct capture *capture = stream->capture;
    if (capture->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (work->blocks_host || work->node_type == CU_GRAPH_NODE_TYPE_GRAPH) {
        capture->invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    stream->last_captured = (CUgraphNode)graph_add(capture->graph, work);
    return CUDA_SUCCESS;
}

CUresult capture_join(struct stream *stream, int64_t capture_id) {
    EACH_HANDLE (capture, capture, &captures) {
        if (capture->handle.id != capture_id)
            continue;
        if (stream == stream->context->legacy_stream)
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
        if (!stream->capture)
            set_capture(stream, capture);
        return stream->capture == capture ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_MERGE;
    }
    return CUDA_ERROR_CAPTURED_EVENT;
}

void capture_leave(struct stream *stream) {
    struct capture *capture = stream->capture;
    if (!capture)
        return;
    set_capture(stream, NULL);
    if (capture->origin != stream)
        return;
    EACH_HANDLE (stream, joined, &streams)
        if (joined->capture == capture)
            set_capture(joined, NULL);
    handle_destroy(&captures, &capture->handle);
}

bool capture_blocks_legacy(const struct stream *stream) {
    return stream->context->blocking_captures && stream == stream->context->legacy_stream;
}

CUresult capture_check_legacy_use(const struct stream *stream) {
    if (!capture_blocks_legacy(stream))
        return CUDA_SUCCESS;
    EACH_HANDLE (stream, other, &streams)
        if (other->capture && other->context == stream->context &&
            !(other->flags & CU_STREAM_NON_BLOCKING))
            other->capture->invalidated = true;
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

static CUresult invalidate(const struct call *call, struct capture *capture, const char *reason) {
    capture->invalidated = true;
    return call_breach(call, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, reason);
}

static bool binds_this_thread(const struct capture *capture) {
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
        thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        return true;
    return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread == gettid();
}

CUresult capture_check_unsafe_call(const struct call *call) {
    if (thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        EACH_HANDLE (capture, capture, &captures)
            if (binds_this_thread(capture))
                return invalidate(call, capture, "an unsafe call during a capture");
    return CUDA_SUCCESS;
}

CUresult capture_check_stream_wait(const struct call *call, const struct stream *stream) {
    const char *reason = "a wait for a capturing stream";
    if (capture_check_legacy_use(stream))
        return call_breach(call, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, reason);
    return stream->capture ? invalidate(call, stream->capture, reason) : CUDA_SUCCESS;
}

CUresult capture_check_context_wait(const struct call *call, const struct context *context) {
    EACH_HANDLE (capture, capture, &captures)
        if (capture->origin->context == context)
            return invalidate(call, capture, "a wait for a context with a capturing stream");
    return CUDA_SUCCESS;
}

static CUresult begin(const struct call *call, CUstream handle, CUstreamCaptureMode mode) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    if (stream == stream->context->legacy_stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *capture = handle_create(&captures);
    *capture = (struct capture){capture->handle, stream, graph_create(), mode, gettid(), false};
    set_capture(stream, capture);
    return CUDA_SUCCESS;
}

static CUresult end(const struct call *call, CUstream handle, CUgraph *out) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    if (!stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture capture = *stream->capture;
    if (capture.origin != stream)
        return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
    if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture.thread != gettid())
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    capture_leave(stream);
    TRY(GIVE(out, capture.invalidated ? NULL : (CUgraph)capture.graph));
    return capture.invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static CUresult get_status(const struct call *call, CUstream handle, CUstreamCaptureStatus *out) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    if (capture_blocks_legacy(stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (!stream->capture)
        return GIVE(out, CU_STREAM_CAPTURE_STATUS_NONE);
    return GIVE(out, stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                  : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

/* Graphs keep no edges, so the next node depends only on its stream's last. Any output but `status`
 * may be NULL. */
static CUresult get_info(const struct call *call, CUstream handle, CUstreamCaptureStatus *status,
                         cuuint64_t *id, CUgraph *graph, const CUgraphNode **dependencies,
                         const CUgraphEdgeData **edges, size_t *count) {
    struct stream *stream;
    TRY(get_status(call, handle, status) ?: stream_find(call, handle, &stream));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    (void)GIVE(id, (cuuint64_t)stream->capture->handle.id);
    (void)GIVE(graph, (CUgraph)stream->capture->graph);
    static const CUgraphEdgeData PLAIN_EDGE;
    (void)GIVE(dependencies, &stream->last_captured);
    (void)GIVE(edges, &PLAIN_EDGE);
    (void)GIVE(count, stream->last_captured != NULL);
    return CUDA_SUCCESS;
}

static CUresult exchange_mode(CUstreamCaptureMode *mode) {
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    return GIVE(mode, previous);
}

ENTRY_PTSZ(cuStreamBeginCapture, 10000, 0, (CUstream stream),
           begin(call, stream, CU_STREAM_CAPTURE_MODE_GLOBAL))
ENTRY_PTSZ(cuStreamBeginCapture_v2, 10010, 0, (CUstream stream, CUstreamCaptureMode mode),
           begin(call, stream, mode))
ENTRY_PTSZ(cuStreamEndCapture, 10000, 0, (CUstream stream, CUgraph *out), end(call, stream, out))
ENTRY_PTSZ(cuStreamIsCapturing, 10000, 0, (CUstream stream, CUstreamCaptureStatus *out),
           get_status(call, stream, out))
ENTRY_PTSZ(cuStreamGetCaptureInfo_v2, 11030, 0,
           (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
            const CUgraphNode **dependencies, size_t *count),
           get_info(call, stream, status, id, graph, dependencies, NULL, count))
ENTRY_PTSZ(cuStreamGetCaptureInfo_v3, 12030, 0,
           (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
            const CUgraphNode **dependencies, const CUgraphEdgeData **edges, size_t *count),
           get_info(call, stream, status, id, graph, dependencies, edges, count))
ENTRY(cuThreadExchangeStreamCaptureMode, 10010, 0, (CUstreamCaptureMode * mode),
      exchange_mode(mode))
