#include "tests/simulator/driver/stream.h"

#include "support/array.h"
#include "tests/simulator/driver/capture.h"
#include "tests/simulator/driver/clock.h"
#include "tests/simulator/driver/collective.h"
#include "tests/simulator/driver/device.h"
#include "tests/simulator/driver/host_function.h"
#include "tests/simulator/driver/latch.h"
#include "tests/simulator/driver/log.h"

#include <inttypes.h>
#include <pthread.h>

/* A per-thread default stream. The id tells whether it went with its context. */
struct own_stream {
    struct stream *stream;
    int64_t id;
};

struct handle_table streams = HANDLE_TABLE(stream);
static __thread ARRAY(struct own_stream) own_streams;
static __thread struct next_work {
    int64_t duration_ns, call_delay_ns;
    CUresult fault;
    const volatile uint32_t *polled;
} next_work;

void warpsim_next_duration(int64_t duration_ns) {
    next_work.duration_ns = duration_ns;
}

void warpsim_next_fault(int result) {
    next_work.fault = (CUresult)result;
}

void warpsim_next_call_delay(int64_t delay_ns) {
    next_work.call_delay_ns = delay_ns;
}

void warpsim_next_poll(const volatile uint32_t *word) {
    next_work.polled = word;
}

struct stream *stream_create(struct context *context, unsigned flags) {
    struct stream *stream = handle_create(&streams);
    stream->context = context;
    stream->flags = flags;
    stream->queue.connection = context->streams_made++ % config.connections;
    return stream;
}

static void release(struct stream *stream) {
    queue_free(&stream->queue);
    handle_destroy(&streams, &stream->handle);
}

static bool exists(const struct own_stream *own) {
    return own->stream->handle.live && own->stream->handle.id == own->id;
}

static void drop_own_streams(UNUSED void *unused) {
    call_lock();
    ARRAY_EACH (own, own_streams)
        if (exists(own))
            release(own->stream);
    ARRAY_FREE(own_streams);
    call_unlock();
}

static struct stream *own_stream(struct context *context) {
    static pthread_key_t thread_exit;
    static bool has_key;
    ARRAY_EACH (own, own_streams)
        if (exists(own) && own->stream->context == context)
            return own->stream;
    has_key = has_key || pthread_key_create(&thread_exit, drop_own_streams) == 0;
    pthread_setspecific(thread_exit, context);
    struct stream *stream = stream_create(context, 0);
    ARRAY_PUSH(own_streams, {stream, stream->handle.id});
    return stream;
}

CUresult stream_find(const struct call *call, CUstream handle, struct stream **out) {
    if (!handle)
        handle = call->entry->traits & PER_THREAD ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
        struct context *context;
        TRY(context_current(call, &context));
        *out = handle == CU_STREAM_LEGACY ? context->legacy_stream : own_stream(context);
        return CUDA_SUCCESS;
    }
    FIND(stream, stream, &streams, handle);
    *out = stream;
    return context_check(call, stream->context);
}

int64_t stream_ready_ns(const struct stream *stream) {
    const struct context *context = stream->context;
    if (stream == context->legacy_stream)
        return context->blocking_end_ns;
    if (stream->flags & CU_STREAM_NON_BLOCKING)
        return stream->end_ns;
    return MAX(stream->end_ns, context->legacy_stream->end_ns);
}

static void extend(struct stream *stream, int64_t start_ns, int64_t end_ns) {
    struct context *context = stream->context;
    queue_add(stream, start_ns, end_ns);
    stream->end_ns = MAX(stream->end_ns, end_ns);
    context->end_ns = MAX(context->end_ns, end_ns);
    if (!(stream->flags & CU_STREAM_NON_BLOCKING))
        context->blocking_end_ns = MAX(context->blocking_end_ns, end_ns);
}

int64_t stream_mark(struct stream *stream, int64_t least_ns) {
    int64_t reached_ns = MAX(MAX(stream_ready_ns(stream), queue_turn_ns(stream)), least_ns);
    extend(stream, reached_ns, reached_ns);
    return reached_ns;
}

static int64_t schedule(const struct call *call, struct stream *stream, const struct work *work,
                        const struct next_work *next) {
    struct context *context = stream->context;
    CUresult fault = next->fault;
    int64_t ready_ns = stream_ready_ns(stream);
    int64_t start_ns = MAX(MAX(ready_ns, queue_turn_ns(stream)), call->now_ns + config.latency_ns);
    if (work->is_collective)
        collective_arrive(start_ns);
    int64_t free_ns = next->polled ? latch_add(next->polled, 1, start_ns) : start_ns;
    int64_t end_ns = clock_add(work->is_collective ? AFTER_COLLECTIVE : free_ns, work->duration_ns);
    if (work->duration_ns >= NEVER)
        context->hang_ns = MIN(context->hang_ns, start_ns);
    if (fault && end_ns < context->fault_ns) {
        context->fault_ns = end_ns;
        context->fault = fault;
    }
    if (end_ns >= context->fault_ns)
        end_ns = NEVER;
    extend(stream, start_ns, end_ns);
    device_add_work(context->device, start_ns, end_ns);
    log_work(call, work->kind, start_ns, end_ns,
             "\"device\":%d,\"context\":%" PRId64 ",\"stream\":%" PRId64
             ",\"non_blocking\":%d,\"queued\":%d,%s",
             context->device, context->handle.id, stream->handle.id,
             stream->flags == CU_STREAM_NON_BLOCKING, start_ns == ready_ns, work->details);
    return end_ns;
}

CUresult stream_submit(struct call *call, struct stream *stream, struct work work) {
    struct next_work next = next_work;
    next_work = (struct next_work){0};
    work.duration_ns = next.duration_ns ? next.duration_ns : work.duration_ns;
    TRY(capture_check_legacy_use(stream));
    if (stream->capture)
        return capture_add(stream, &work);
    if (next.call_delay_ns)
        call_pause(call, call->now_ns + next.call_delay_ns);
    TRY(queue_await_room(call, stream));
    if (work.is_collective)
        collective_drain(call);
    int64_t end_ns = schedule(call, stream, &work, &next);
    return work.blocks_host ? context_wait(call, stream->context, end_ns) : CUDA_SUCCESS;
}

void stream_drop_context(const struct context *context) {
    EACH_HANDLE (stream, stream, &streams)
        if (stream->context == context) {
            capture_leave(stream);
            release(stream);
        }
}

void stream_settle(int64_t arrival_ns) {
    EACH_HANDLE (stream, stream, &streams) {
        clock_settle(&stream->end_ns, arrival_ns);
        queue_settle(&stream->queue, arrival_ns);
    }
}

static CUresult create(struct context *context, CUstream *out, unsigned flags, int priority) {
    if (flags & ~CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(GIVE(out, (CUstream)stream_create(context, flags)));
    ((struct stream *)*out)->priority = MIN(MAX(priority, GREATEST_PRIORITY), 0);
    return CUDA_SUCCESS;
}

static CUresult destroy(const struct call *call, CUstream handle) {
    FIND(stream, stream, &streams, handle);
    capture_leave(stream);
    release(stream);
    return CUDA_SUCCESS;
}

static CUresult finish(struct call *call, CUstream handle, bool waits) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    TRY(capture_check_stream_wait(call, stream));
    if (waits)
        return context_wait(call, stream->context, stream_ready_ns(stream));
    return host_function_query(call, stream_ready_ns(stream));
}

/* Gives a member of the stream that `handle` stands for. */
#define GIVE_MEMBER(member)                                                                        \
    ({                                                                                             \
        struct stream *stream;                                                                     \
        stream_find(call, handle, &stream) ?: GIVE(out, stream->member);                           \
    })

/* Who does not ask for `green` gets a green context as an ordinary one. */
static CUresult get_context(const struct call *call, CUstream handle, CUcontext *out,
                            CUgreenCtx *green) {
    struct stream *stream;
    TRY(stream_find(call, handle, &stream));
    struct context *context = stream->context;
    if (green)
        *green = context->primary ? (CUgreenCtx)context : NULL;
    return GIVE(out, (CUcontext)(green ? context_owner(context) : context));
}

ENTRY(cuStreamCreate, 2000, NEEDS_CONTEXT, (CUstream * out, unsigned flags),
      create(call->context, out, flags, 0))
ENTRY(cuStreamCreateWithPriority, 5050, NEEDS_CONTEXT,
      (CUstream * out, unsigned flags, int priority), create(call->context, out, flags, priority))
ENTRY(cuGreenCtxStreamCreate, 12050, 0,
      (CUstream * out, CUgreenCtx green, unsigned flags, int priority),
      context_find(call, green, &call->context) ?: create(call->context, out, flags, priority))
ENTRY(cuStreamDestroy, 2000, 0, (CUstream stream), destroy(call, stream))
ENTRY(cuStreamDestroy_v2, 4000, 0, (CUstream stream), destroy(call, stream))
ENTRY_PTSZ(cuStreamSynchronize, 2000, 0, (CUstream stream), finish(call, stream, true))
ENTRY_PTSZ(cuStreamQuery, 2000, COST_QUERY, (CUstream stream), finish(call, stream, false))
ENTRY_PTSZ(cuStreamGetFlags, 5050, 0, (CUstream handle, unsigned *out), GIVE_MEMBER(flags))
ENTRY_PTSZ(cuStreamGetPriority, 5050, 0, (CUstream handle, int *out), GIVE_MEMBER(priority))
ENTRY_PTSZ(cuStreamGetId, 12000, 0, (CUstream handle, unsigned long long *out),
           GIVE_MEMBER(handle.id))
ENTRY_PTSZ(cuStreamGetDevice, 12080, 0, (CUstream handle, CUdevice *out),
           GIVE_MEMBER(context->device))
ENTRY_PTSZ(cuStreamGetCtx, 9020, 0, (CUstream stream, CUcontext *out),
           get_context(call, stream, out, NULL))
ENTRY_PTSZ(cuStreamGetCtx_v2, 12050, 0, (CUstream stream, CUcontext *out, CUgreenCtx *green),
           get_context(call, stream, out, green))
ENTRY(cuStreamGetGreenCtx, 12040, 0, (CUstream stream, CUgreenCtx *out),
      out ? get_context(call, stream, &(CUcontext){0}, out) : CUDA_ERROR_INVALID_VALUE)
