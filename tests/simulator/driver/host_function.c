#include "tests/simulator/driver/host_function.h"

#include "support/array.h"
#include "tests/simulator/driver/capture.h"
#include "tests/simulator/driver/clock.h"
#include "tests/simulator/driver/collective.h"

#include <err.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct host_function {
    CUhostFn function;
    void *data;
    int64_t due_ns;
};

struct callback {
    CUstreamCallback function;
    CUstream stream;
    void *data;
};

static ARRAY(struct host_function) waiting; /* By due time. The one that runs is still listed. */
static unsigned changes;
static bool has_thread, is_running, is_stopped;
static __thread bool is_callback_thread;

static void announce_change(void) {
    changes++;
    syscall(SYS_futex, &changes, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Lets go of the lock meanwhile. Unlike a sleep, this does not move a test's steady clock. */
static void await_change(int64_t most_ns) {
    unsigned seen = changes;
    struct timespec limit = {most_ns / NS_PER_S, most_ns % NS_PER_S};
    call_unlock();
    syscall(SYS_futex, &changes, FUTEX_WAIT_PRIVATE, seen, &limit, NULL, 0);
    call_lock();
}

static void run_first(void) {
    struct host_function next = waiting.items[0];
    is_running = true;
    call_unlock();
    next.function(next.data);
    call_lock();
    is_running = false;
    memmove(waiting.items, waiting.items + 1, --waiting.count * sizeof next);
    announce_change();
}

static void *serve(UNUSED void *unused) {
    is_callback_thread = true;
    call_lock();
    while (!is_stopped) {
        int64_t left_ns = waiting.count ? waiting.items[0].due_ns - clock_now_ns() : NEVER;
        if (left_ns > 0)
            await_change(left_ns);
        else
            run_first();
    }
    call_unlock();
    return NULL;
}

static void start_thread(void) {
    sigset_t all, previous;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&thread, NULL, serve, NULL)) {
        warnx("warpsim: cannot start a thread for host functions");
        _Exit(EXIT_FAILURE);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_detach(thread);
    has_thread = true;
}

static bool is_pending(int64_t end_ns) {
    return waiting.count && waiting.items[0].due_ns <= end_ns && !is_stopped && !is_callback_thread;
}

/* A test's clock may have run ahead of the thread's sleep, which is in real time. */
static void wake_if_overdue(int64_t end_ns) {
    if (is_pending(end_ns) && !is_running)
        announce_change();
}

CUresult host_function_query(const struct call *call, int64_t end_ns) {
    if (end_ns > call->now_ns)
        return CUDA_ERROR_NOT_READY;
    wake_if_overdue(end_ns);
    return is_pending(end_ns) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

void host_function_await(int64_t end_ns) {
    wake_if_overdue(end_ns);
    while (is_pending(end_ns))
        await_change(NEVER);
}

void host_function_settle(int64_t arrival_ns) {
    ARRAY_EACH (function, waiting)
        clock_settle(&function->due_ns, arrival_ns);
    if (waiting.count)
        announce_change();
}

void host_function_stop(void) {
    is_stopped = true;
    if (has_thread)
        announce_change();
}

CUresult host_function_describe(const CUDA_HOST_NODE_PARAMS *function, struct work *out) {
    if (!function || !function->fn)
        return CUDA_ERROR_INVALID_VALUE;
    *out = (struct work){.kind = "host_function",
                         .details = "\"name\":\"host function\"",
                         .duration_ns = 20 * NS_PER_US,
                         .node_type = CU_GRAPH_NODE_TYPE_HOST,
                         .host_function = *function};
    return CUDA_SUCCESS;
}

void host_function_add(CUDA_HOST_NODE_PARAMS function, const struct stream *stream) {
    struct host_function added = {function.fn, function.userData, stream->end_ns};
    size_t place = waiting.count;
    ARRAY_PUSH(waiting, added);
    for (; place > is_running && waiting.items[place - 1].due_ns > added.due_ns; place--)
        waiting.items[place] = waiting.items[place - 1];
    waiting.items[place] = added;
    if (!has_thread)
        start_thread();
    announce_change();
}

static CUresult launch(struct call *call, CUstream handle, CUhostFn function, void *data) {
    struct stream *stream;
    struct work work;
    TRY(host_function_describe(&(CUDA_HOST_NODE_PARAMS){function, data}, &work));
    TRY(stream_find(call, handle, &stream));
    collective_drain(call); /* So that its time is not open. */
    TRY(stream_submit(call, stream, work));
    if (!stream->capture)
        host_function_add(work.host_function, stream);
    return CUDA_SUCCESS;
}

static void call_back(void *data) {
    struct callback *callback = data;
    callback->function(callback->stream, CUDA_SUCCESS, callback->data);
    free(callback);
}

/* Unlike a host function, a callback cannot be captured. */
static CUresult add_callback(struct call *call, struct callback model) {
    struct stream *stream;
    TRY(model.function ? stream_find(call, model.stream, &stream) : CUDA_ERROR_INVALID_VALUE);
    if (stream->capture)
        return capture_add(stream, &(struct work){.blocks_host = true});
    struct callback *callback = memory_zeroed(1, sizeof model);
    *callback = model;
    CUresult result = launch(call, model.stream, call_back, callback);
    if (result)
        free(callback);
    return result;
}

ENTRY_PTSZ(cuStreamAddCallback, 5000, COST_LAUNCH,
           (CUstream stream, CUstreamCallback function, void *data, unsigned flags),
           flags ? CUDA_ERROR_INVALID_VALUE
                 : add_callback(call, (struct callback){function, stream, data}))
ENTRY_PTSZ(cuLaunchHostFunc, 10000, COST_LAUNCH, (CUstream stream, CUhostFn function, void *data),
           launch(call, stream, function, data))
ENTRY_PTSZ(cuLaunchHostFunc_v2, 13010, COST_LAUNCH,
           (CUstream stream, CUhostFn function, void *data, UNUSED unsigned mode),
           launch(call, stream, function, data))
