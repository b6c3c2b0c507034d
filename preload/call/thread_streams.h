/* The streams that one thread has used, by handle, so that it can use them again without the lock.
 *
 * Only that thread may use its table. A zeroed one is empty. */
#pragma once

#include "preload/cuda/devices.h"
#include "preload/timing/timing.h"
#include "support/map.h"

/* It is valid until the thread next asks the table for a stream. */
struct used_stream {
    CUstream handle;
    struct cuda_stream *stream;
    struct timing_stream *timing;
};

struct thread_streams {
    struct map by_handle;
    struct used_stream *latest;
};

/* `handle` is not 0, and `timing` is the thread's. NULL if the driver does not know the stream, or
 * there is no context, or the stream is new to this thread and is capturing. */
const struct used_stream *thread_streams_get(struct thread_streams *table, CUstream handle,
                                             struct timing_thread *timing);

/* As `thread_streams_get`, but only for the stream that it gave last, and with no driver call.
 *
 * Where one context is known and there is one device, it takes a default stream for that context's.
 * If another is current, nothing has been timed in that one, and its work is counted rightly. */
static inline const struct used_stream *thread_streams_recall(const struct thread_streams *table,
                                                              CUstream handle) {
    const struct used_stream *latest = table->latest;
    bool is_sure = !streams_is_default(handle) || (contexts_is_only_one() && devices_is_only_one());
    return latest && latest->handle == handle && is_sure && !streams_is_gone(latest->stream)
               ? latest
               : NULL;
}

/* One that it has used lately, which may be gone by now; or NULL. */
static inline const struct used_stream *thread_streams_any(const struct thread_streams *table) {
    return table->latest;
}

void thread_streams_clear(struct thread_streams *table);
