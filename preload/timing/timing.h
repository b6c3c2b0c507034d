/* Finds out when each operation ran on the device. This is all that the layers above know of how.
 *
 * The work is done by a source, in a folder of its own. The one source, events/, puts CUDA events
 * around each operation. A source takes over an operation's record, fills in its outcome from a
 * thread of its own, and finishes it. It must finish every record that it is given, unless the
 * device hangs, and must never make the launching thread wait where its own call would not.
 *
 * For each operation, its thread calls:
 *
 *     timing_before(stream, record, ...);
 *     ... the driver ...
 *     if (timing_after(stream, ...)) {
 *         ... fill in the rest of the record ...
 *         timing_submit(stream);            or timing_cancel(stream)
 *     }
 */
#pragma once

#include "preload/cuda/streams.h"
#include "preload/queue/records.h"
#include "preload/queue/stalls.h"
#include "preload/timing/latch.h"

/* The name of the source, for the session's `clock`. */
const char *timing_source_name(void);

/* Once each: when the driver is known to work, and before it shuts down. */
void timing_start(void);
void timing_stop(void);

/* Whether few operations are to be timed from now on, so that the source may rest. Any thread. */
void timing_set_sparse(bool is_sparse);

/* What the source keeps for one of the program's threads, and for that thread's use of one stream.
 * Only that thread may pass them in. The functions that create them return NULL when memory has run
 * out. */
struct timing_thread;
struct timing_stream;

/* Never freed. The thread keeps `*is_submitting` true from an operation's first driver call to its
 * last, so that the source can make its own calls in between. */
struct timing_thread *timing_create_thread(const atomic_bool *is_submitting);

/* `handle` is not 0, and the caller holds a reference to `stream` until it destroys the result.
 * Operations that are unfinished then are still timed. */
struct timing_stream *timing_create_stream(struct timing_thread *thread, CUstream handle,
                                           struct cuda_stream *stream);
void timing_destroy_stream(struct timing_stream *stream);

/* The last thing before the driver is called, for every operation. `record` is NULL for one that is
 * not to be timed; otherwise the stream must not be capturing. `new_kernel` is a kernel that may
 * not have been loaded yet, or NULL. `entered_ns` is when the program made its call. */
void timing_before(struct timing_stream *stream, struct record *record, CUfunction new_kernel,
                   int64_t entered_ns);

/* The first thing after it, with the times of the driver call. True if the operation is being
 * timed. By then the record's loading time and delays are filled in. */
bool timing_after(struct timing_stream *stream, bool succeeded, int64_t call_start_ns,
                  int64_t call_stop_ns);

/* Hands over the record, complete but for its outcome. The caller must not change it again. */
void timing_submit(struct timing_stream *stream);

/* Leaves the record with the caller, untimed. */
void timing_cancel(struct timing_stream *stream);

/* Work that is no operation, such as a wait or a host function, enters the stream. NULL stands for
 * any stream, on any thread. */
void timing_stream_disturbed(struct timing_stream *stream);

/* Around the call that puts a latch into the stream. The first may be left out. The second is only
 * for a latch that did enter a stream which is not capturing. `is_timing` says whether operations
 * are being timed now. There, a NULL stream stands for any. */
void timing_before_latch(struct timing_stream *stream);
void timing_after_latch(struct timing_stream *stream, latch_id latch, bool is_timing);

/* What a wait for the stream's work so far would be behind: a latch to pass on, or NO_LATCH. */
latch_id timing_latch_ahead(struct timing_stream *stream);

/* The program has created a stream, which takes its turn at the device's connections. */
void timing_stream_created(void);

/* The thread has waited for the device, so its streams may be idle. */
void timing_thread_waited(struct timing_thread *thread);

/* Waits until the records of the context, or with NULL of every context, are finished, or until the
 * deadline. It never synchronises a stream or a context. Any of the program's threads. */
void timing_drain(const struct cuda_context *context, int64_t deadline_ns);

/* After `contexts_end`: forgets the handles that went with the context. */
void timing_context_ended(const struct cuda_context *context);

/* Time that the program's threads lost to the source, which was not known to be its doing until
 * their calls had returned. Any thread. */
struct late_cost timing_late_cost(void);
