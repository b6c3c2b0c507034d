#include "preload/cuda/streams.h"

#include "preload/base/driver.h"
#include "preload/base/lock.h"
#include "support/map.h"

#include <stdlib.h>

/* All three are under the lock. */
static struct map by_handle; /* CUstream -> struct cuda_stream *, which it holds a reference to */
static struct map legacy_streams; /* struct cuda_context * -> struct cuda_stream, never freed */
static int last_number;

static atomic_bool captures_expected;

static struct cuda_stream *get_legacy(struct cuda_context *context) {
    bool added = false;
    struct cuda_stream *stream =
        map_put(&legacy_streams, &context, sizeof context, sizeof *stream, &added);
    if (stream && added)
        *stream = (struct cuda_stream){.context = context, .legacy = stream};
    return stream;
}

static struct cuda_stream *create(struct cuda_stream *legacy, bool is_blocking) {
    struct cuda_stream *stream = calloc(1, sizeof *stream);
    if (stream)
        *stream = (struct cuda_stream){.context = legacy->context,
                                       .legacy = legacy,
                                       .number = ++last_number,
                                       .is_blocking = is_blocking,
                                       .references = 1};
    if (is_blocking)
        legacy->has_blocking_peer = true;
    return stream;
}

static struct cuda_stream *get_shared(CUstream handle, struct cuda_stream *legacy,
                                      bool is_blocking) {
    struct cuda_stream **held = map_put(&by_handle, &handle, sizeof handle, sizeof *held, NULL);
    if (!held)
        return NULL;
    if (!*held)
        *held = create(legacy, is_blocking);
    struct cuda_stream *stream = *held;
    if (stream)
        stream->references++;
    else
        map_remove(&by_handle, held);
    return stream;
}

struct cuda_stream *streams_acquire(CUstream handle) {
    CUcontext owner = NULL;
    if (driver->stream_get_context(handle, &owner) != CUDA_SUCCESS || !owner)
        return NULL;
    struct cuda_context *context = contexts_get(owner, handle);
    if (!context)
        return NULL;
    unsigned flags = 0;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
        driver->stream_get_flags(handle, &flags);
    lock_acquire();
    struct cuda_stream *stream = get_legacy(context);
    if (stream && handle == CU_STREAM_PER_THREAD)
        stream = create(stream, true);
    else if (stream && handle != CU_STREAM_LEGACY)
        stream = get_shared(handle, stream, !(flags & CU_STREAM_NON_BLOCKING));
    lock_release();
    return stream;
}

static void drop_reference(struct cuda_stream *stream) {
    if (stream->number && --stream->references == 0)
        free(stream);
}

void streams_release(struct cuda_stream *stream) {
    lock_acquire();
    drop_reference(stream);
    lock_release();
}

static void forget(struct cuda_stream **held) {
    (*held)->is_destroyed = true;
    drop_reference(*held);
    map_remove(&by_handle, held);
}

void streams_forget(CUstream handle) {
    lock_acquire();
    struct cuda_stream **held = map_get(&by_handle, &handle, sizeof handle);
    if (held)
        forget(held);
    lock_release();
}

void streams_forget_context(const struct cuda_context *context) {
    lock_acquire();
    MAP_EACH (struct cuda_stream *, held, &by_handle)
        if ((*held)->context == context)
            forget(held);
    lock_release();
}

bool streams_is_capturing(CUstream handle) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return captures_expected && driver->stream_is_capturing(handle, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void streams_expect_captures(void) {
    captures_expected = true;
}
