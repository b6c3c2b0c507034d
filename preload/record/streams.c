#include "preload/record/streams.h"

#include "preload/record/contexts.h"
#include "preload/record/driver.h"
#include "preload/record/recorder.h"
#include "support/map.h"

#include <stdlib.h>

static struct map by_handle; /* CUstream -> struct stream *, which it holds a reference to */
static int last_number;

static struct stream *add(struct context *context, bool blocking) {
    struct stream *stream = calloc(1, sizeof *stream);
    if (stream)
        *stream = (struct stream){
            .context = context, .number = ++last_number, .blocking = blocking, .references = 1};
    if (blocking)
        context->has_blocking_stream = true;
    return stream;
}

static struct stream *share(CUstream handle, struct context *context, bool blocking) {
    struct stream **held = map_put(&by_handle, &handle, sizeof handle, sizeof *held, NULL);
    if (!held)
        return NULL;
    if (!*held)
        *held = add(context, blocking);
    struct stream *stream = *held;
    if (stream)
        stream->references++;
    else
        map_remove(&by_handle, held);
    return stream;
}

struct stream *streams_acquire(CUstream handle) {
    CUcontext owner = NULL;
    if (driver->stream_get_context(handle, &owner) != CUDA_SUCCESS || !owner)
        return NULL;
    struct context *context = contexts_get(owner, handle);
    if (!context || handle == CU_STREAM_LEGACY)
        return context ? &context->legacy_stream : NULL;
    unsigned flags = 0;
    if (handle != CU_STREAM_PER_THREAD)
        driver->stream_get_flags(handle, &flags);
    recorder_lock();
    struct stream *stream = handle == CU_STREAM_PER_THREAD
                                ? add(context, true)
                                : share(handle, context, !(flags & CU_STREAM_NON_BLOCKING));
    recorder_unlock();
    return stream;
}

static void drop_reference(struct stream *stream) {
    if (stream->number && --stream->references == 0)
        free(stream);
}

void streams_release(struct stream *stream) {
    recorder_lock();
    drop_reference(stream);
    recorder_unlock();
}

static void forget(struct stream **held) {
    (*held)->destroyed = true;
    drop_reference(*held);
    map_remove(&by_handle, held);
}

void streams_forget(CUstream handle) {
    recorder_lock();
    struct stream **held = map_get(&by_handle, &handle, sizeof handle);
    if (held)
        forget(held);
    recorder_unlock();
}

void streams_forget_context(const struct context *context) {
    recorder_lock();
    MAP_EACH (struct stream *, held, &by_handle)
        if ((*held)->context == context)
            forget(held);
    recorder_unlock();
}
