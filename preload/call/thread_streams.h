/* The streams that one thread has used, by handle, so that it can use them again without the lock.
 *
 * Only that thread may use its table. A zeroed one is empty. */
#pragma once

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

/* One that it has used lately, which may be gone by now; or NULL. */
static inline const struct used_stream *thread_streams_any(const struct thread_streams *table) {
    return table->latest;
}

void thread_streams_clear(struct thread_streams *table);
