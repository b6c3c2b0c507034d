#include "preload/timing/timing.h"

#include "preload/cuda/contexts.h"
#include "preload/timing/events/connections.h"
#include "preload/timing/events/harvester.h"
#include "preload/timing/events/lanes.h"

#include <stdlib.h>

/* These two hold each source's own state. */
struct timing_thread {
    struct lane_thread *events;
};

struct timing_stream {
    struct event_lane *events;
};

const char *timing_source_name(void) {
    return "events";
}

void timing_start(void) {
    connections_start();
    harvester_start();
}

void timing_stop(void) {
    harvester_stop();
}

void timing_set_sparse(bool is_sparse) {
    harvester_set_sparse(is_sparse);
}

struct timing_thread *timing_create_thread(const atomic_bool *is_submitting) {
    struct timing_thread *thread = malloc(sizeof *thread);
    if (thread && (thread->events = lanes_create_thread(is_submitting)))
        return thread;
    free(thread);
    return NULL;
}

struct timing_stream *timing_create_stream(struct timing_thread *thread, CUstream handle,
                                           struct cuda_stream *stream) {
    struct timing_stream *created = malloc(sizeof *created);
    if (created && (created->events = lanes_create(thread->events, handle, stream)))
        return created;
    free(created);
    return NULL;
}

void timing_destroy_stream(struct timing_stream *stream) {
    lanes_destroy(stream->events);
    free(stream);
}

void timing_before(struct timing_stream *stream, struct record *record, CUfunction new_kernel,
                   int64_t entered_ns) {
    lanes_open_bracket(stream->events, record, new_kernel, entered_ns);
}

bool timing_after(struct timing_stream *stream, bool succeeded, int64_t call_start_ns,
                  int64_t call_stop_ns) {
    return lanes_close_bracket(stream->events, succeeded, call_start_ns, call_stop_ns);
}

void timing_submit(struct timing_stream *stream) {
    lanes_submit_bracket(stream->events);
}

void timing_cancel(struct timing_stream *stream) {
    lanes_cancel_bracket(stream->events);
}

void timing_stream_disturbed(struct timing_stream *stream) {
    if (stream)
        lanes_disturb(stream->events);
    else
        lanes_disturb_all();
}

void timing_before_latch(struct timing_stream *stream) {
    latch_watch_before(lanes_latch_watcher(stream->events));
}

void timing_after_latch(struct timing_stream *stream, latch_id latch, bool is_timing) {
    if (stream)
        latch_watch_after(lanes_latch_watcher(stream->events), latch, is_timing);
    else
        latch_watch_after_anywhere(latch);
}

latch_id timing_latch_ahead(struct timing_stream *stream) {
    return latch_watch_ahead(lanes_latch_watcher(stream->events));
}

void timing_stream_created(void) {
    connections_count_new_stream();
}

void timing_thread_waited(struct timing_thread *thread) {
    lanes_note_wait(thread->events);
}

void timing_drain(const struct cuda_context *context, int64_t deadline_ns) {
    harvester_drain(context, deadline_ns);
}

void timing_context_ended(const struct cuda_context *context) {
    harvester_forget_context(context);
}

struct late_cost timing_late_cost(void) {
    return harvester_late_cost();
}
