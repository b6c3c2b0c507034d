#include "preload/cuda/streams.h"

#include "preload/base/driver.h"
#include "preload/base/hot.h"
#include "preload/base/lock.h"
#include "preload/base/phase.h"
#include "preload/base/settings.h"
#include "preload/queue/messages.h"
#include "support/hash.h"
#include "support/map.h"
#include "support/text_cut.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_SIZE = 256, MAX_UNUSED_NAMES = 1 << 12 };

struct stream_message {
    struct stream_row row;
    char name[];
};

/* All of these are under the lock. */
static struct map by_handle; /* CUstream -> struct cuda_stream *, which it holds a reference to */
static struct map legacy_streams; /* struct cuda_context * -> struct cuda_stream, never freed */
static struct map unused_names;   /* CUstream, or CUcontext for its legacy stream -> text */
static int last_number;

HOT_DATA atomic_bool streams_captures_expected;

static void store(const void *body, struct session *session) {
    INSERT_ROW(session, stream_row, &((const struct stream_message *)body)->row);
}

/* Under the lock, like the functions down to `get_shared`. `name` may be NULL. */
static void post_row(struct cuda_stream *stream, const char *name) {
    if (settings_get()->timing == TIMING_OFF)
        return;
    size_t length = name ? text_cut_length(name, MAX_NAME_SIZE - 1) : 0;
    uint64_t name_hash = name ? hash_bytes(0, name, length) : 0;
    if (name && name_hash == stream->name_hash)
        return;
    struct stream_message *message = messages_new(store, sizeof *message + length + 1);
    if (!message)
        return;
    message->row = ROW(stream_row, .device = stream->context->device, .stream = stream->number,
                       .kind = stream->kind, .priority = stream->priority,
                       .name = name ? memcpy(message->name, name, length) : NULL);
    messages_post(message);
    stream->name_hash = name_hash;
}

static void forget_unused_name(const void *key) {
    char *name = map_get(&unused_names, &key, sizeof key);
    if (name)
        map_remove(&unused_names, name);
}

static void post_first_row(struct cuda_stream *stream, const void *name_key) {
    post_row(stream, map_get(&unused_names, &name_key, sizeof name_key));
    forget_unused_name(name_key);
}

/* Other streams need this object, so it may exist before the legacy stream is used. */
static struct cuda_stream *get_legacy(struct cuda_context *context) {
    bool added = false;
    struct cuda_stream *stream =
        map_put(&legacy_streams, &context, sizeof context, sizeof *stream, &added);
    if (stream && added)
        *stream = (struct cuda_stream){.context = context, .legacy = stream, .kind = STREAM_LEGACY};
    return stream;
}

static void use_legacy(struct cuda_stream *legacy, int64_t priority) {
    if (legacy->references)
        return;
    legacy->references = 1; /* For good. */
    legacy->priority = priority;
    post_first_row(legacy, legacy->context->handle);
}

static struct cuda_stream *create(CUstream handle, struct cuda_stream *legacy,
                                  enum stream_kind kind, int64_t priority) {
    if (kind != STREAM_NON_BLOCKING)
        legacy->has_blocking_peer = true;
    struct cuda_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct cuda_stream){.context = legacy->context,
                                   .legacy = legacy,
                                   .number = ++last_number,
                                   .is_blocking = kind != STREAM_NON_BLOCKING,
                                   .references = 1,
                                   .kind = kind,
                                   .priority = priority};
    post_first_row(stream, handle);
    return stream;
}

static struct cuda_stream *get_shared(CUstream handle, struct cuda_stream *legacy,
                                      enum stream_kind kind, int64_t priority) {
    struct cuda_stream **held = map_put(&by_handle, &handle, sizeof handle, sizeof *held, NULL);
    if (!held)
        return NULL;
    if (!*held)
        *held = create(handle, legacy, kind, priority);
    struct cuda_stream *stream = *held;
    if (stream)
        stream->references++;
    else
        map_remove(&by_handle, held);
    return stream;
}

static enum stream_kind ask_kind(CUstream handle) {
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return handle == CU_STREAM_LEGACY ? STREAM_LEGACY : STREAM_PER_THREAD;
    unsigned flags = 0;
    driver->stream_get_flags(handle, &flags);
    return flags & CU_STREAM_NON_BLOCKING ? STREAM_NON_BLOCKING : STREAM_BLOCKING;
}

/* Nothing says that asking about the legacy stream is safe while a blocking stream captures. */
static int64_t ask_priority(CUstream handle) {
    if (handle == CU_STREAM_LEGACY && streams_may_capture())
        return UNKNOWN;
    int priority = 0;
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    CUresult result = driver->stream_get_priority(handle, &priority);
    driver_restore_capture_mode(mode);
    return result == CUDA_SUCCESS ? priority : UNKNOWN;
}

struct cuda_stream *streams_acquire(CUstream handle) {
    CUcontext owner = NULL;
    if (driver->stream_get_context(handle, &owner) != CUDA_SUCCESS || !owner)
        return NULL;
    struct cuda_context *context = contexts_get(owner, handle);
    if (!context)
        return NULL;
    enum stream_kind kind = ask_kind(handle);
    int64_t priority = ask_priority(handle);
    lock_acquire();
    struct cuda_stream *stream = get_legacy(context);
    if (stream && kind == STREAM_LEGACY)
        use_legacy(stream, priority);
    else if (stream && kind == STREAM_PER_THREAD)
        stream = create(handle, stream, kind, priority);
    else if (stream)
        stream = get_shared(handle, stream, kind, priority);
    lock_release();
    return stream;
}

/* Under the lock. NULL unless it has been used. */
static struct cuda_stream *find_used(CUstream handle, CUcontext legacy_of) {
    if (!legacy_of) {
        struct cuda_stream **held = map_get(&by_handle, &handle, sizeof handle);
        return held ? *held : NULL;
    }
    MAP_EACH (struct cuda_stream, legacy, &legacy_streams)
        if (legacy->context->handle == legacy_of && legacy->references && !streams_is_gone(legacy))
            return legacy;
    return NULL;
}

/* Under the lock. */
static void keep_unused_name(const void *key, const char *name) {
    forget_unused_name(key);
    if (map_count(&unused_names) == MAX_UNUSED_NAMES)
        map_remove(&unused_names, map_first(&unused_names));
    size_t length = text_cut_length(name, MAX_NAME_SIZE - 1);
    char *kept = map_put(&unused_names, &key, sizeof key, length + 1, NULL);
    if (kept)
        memcpy(kept, name, length);
}

void streams_set_name(CUstream handle, const char *name) {
    if (!name || handle == CU_STREAM_PER_THREAD || phase_get() != PHASE_RUNNING)
        return;
    bool is_legacy = !handle || handle == CU_STREAM_LEGACY;
    CUcontext legacy_of = is_legacy ? driver_current_context() : NULL;
    if (is_legacy && !legacy_of)
        return;
    lock_acquire();
    struct cuda_stream *stream = find_used(handle, legacy_of);
    if (stream)
        post_row(stream, name);
    else
        keep_unused_name(is_legacy ? (void *)legacy_of : handle, name);
    lock_release();
}

void streams_forget_unused_names(void) {
    lock_acquire();
    map_clear(&unused_names);
    lock_release();
}

static void drop_reference(struct cuda_stream *stream) {
    if (!stream->number || --stream->references)
        return;
    if (stream->attachment)
        stream->attachment->destroy(stream->attachment);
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
    forget_unused_name(handle);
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
    return streams_may_capture() && driver->stream_is_capturing(handle, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void streams_expect_captures(void) {
    streams_captures_expected = true;
}
