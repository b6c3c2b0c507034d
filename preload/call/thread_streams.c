#include "preload/call/thread_streams.h"

#include "preload/base/driver.h"
#include "preload/cuda/streams.h"

enum { SWEEP_EVERY = 64 };

struct stream_key {
    CUstream handle;
    CUcontext context; /* NULL unless it is a default stream. */
};

static void remove_stream(struct thread_streams *table, struct used_stream *used) {
    table->latest = NULL;
    timing_destroy_stream(used->timing);
    streams_release(used->stream);
    map_remove(&table->by_handle, used);
}

void thread_streams_clear(struct thread_streams *table) {
    MAP_EACH (struct used_stream, used, &table->by_handle)
        remove_stream(table, used);
}

static struct used_stream *add_stream(struct thread_streams *table, struct stream_key key,
                                      struct timing_thread *timing) {
    if (map_count(&table->by_handle) % SWEEP_EVERY == SWEEP_EVERY - 1)
        MAP_EACH (struct used_stream, used, &table->by_handle)
            if (streams_is_gone(used->stream))
                remove_stream(table, used);
    struct used_stream fresh = {.handle = key.handle, .stream = streams_acquire(key.handle)};
    if (!fresh.stream)
        return NULL;
    fresh.timing = timing_create_stream(timing, key.handle, fresh.stream);
    struct used_stream *used =
        fresh.timing ? map_put(&table->by_handle, &key, sizeof key, sizeof *used, NULL) : NULL;
    if (used) {
        *used = fresh;
        return used;
    }
    if (fresh.timing)
        timing_destroy_stream(fresh.timing);
    streams_release(fresh.stream);
    return NULL;
}

/* Not inlined, so that the usual case needs no stack frame to speak of. */
static __attribute__((noinline)) struct used_stream *
look_up(struct thread_streams *table, struct stream_key key, struct timing_thread *timing) {
    struct used_stream *used = map_get(&table->by_handle, &key, sizeof key);
    if (used && !streams_is_gone(used->stream))
        return table->latest = used;
    if (used)
        remove_stream(table, used);
    /* Some questions about a capturing stream invalidate its capture, and NVIDIA lists none as
     * safe. */
    return streams_is_capturing(key.handle) ? NULL : add_stream(table, key, timing);
}

const struct used_stream *thread_streams_get(struct thread_streams *table, CUstream handle,
                                             struct timing_thread *timing) {
    bool is_default = streams_is_default(handle);
    struct stream_key key = {handle, is_default ? driver_current_context() : NULL};
    const struct used_stream *latest = table->latest;
    if (latest && latest->handle == handle &&
        (!is_default || latest->stream->context->handle == key.context) &&
        !streams_is_gone(latest->stream))
        return latest;
    return look_up(table, key, timing);
}
