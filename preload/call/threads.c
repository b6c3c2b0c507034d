#include "preload/call/threads.h"

#include "preload/base/phase.h"
#include "preload/call/annotations.h"
#include "preload/call/call_in_progress.h"
#include "preload/call/cost_meter.h"
#include "preload/call/pytorch/pytorch_thread.h"
#include "preload/call/thread_streams.h"
#include "preload/origin/ranges.h"
#include "preload/origin/stacks.h"
#include "preload/origin/thread_names.h"
#include "preload/queue/inbox.h"
#include "preload/timing/timing.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct program_thread *threads_own;

static struct program_thread *_Atomic first;
static pthread_key_t end_key;
static pthread_once_t end_key_made = PTHREAD_ONCE_INIT;

static void on_thread_end(void *state) {
    struct program_thread *thread = state;
    threads_own = NULL;
    if (!phase_is_disabled()) {
        thread_streams_clear(&thread->streams);
        pytorch_thread_end(thread);
        annotations_close_pushed(thread);
    }
    memset(thread->last_call_failed, 0, sizeof thread->last_call_failed);
    call_in_progress_clear(&thread->in_progress);
    pulse_end_thread(&thread->pulse);
    /* The writer must not look the thread up again after its last report. */
    int32_t id = atomic_exchange(&thread->id, 0);
    thread->is_in_use = false;
    thread_names_report_own(id);
}

static void make_end_key(void) {
    pthread_key_create(&end_key, on_thread_end);
}

static struct program_thread *create(void) {
    struct program_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->stacks = stacks_create_cache();
    thread->ranges = ranges_create_stack();
    if (thread->stacks && thread->ranges &&
        (thread->timing = timing_create_thread(&thread->is_submitting)))
        return thread;
    free(thread->stacks);
    free(thread->ranges);
    free(thread);
    return NULL;
}

static struct program_thread *reuse_or_add(void) {
    for (struct program_thread *thread = first; thread; thread = thread->next)
        if (!thread->is_in_use && !atomic_exchange(&thread->is_in_use, true))
            return thread;
    struct program_thread *thread = create();
    if (!thread)
        return NULL;
    thread->is_in_use = true;
    thread->next = first;
    while (!atomic_compare_exchange_weak(&first, &thread->next, thread))
        ;
    return thread;
}

struct program_thread *threads_claim(void) {
    pthread_once(&end_key_made, make_end_key);
    struct program_thread *thread = threads_own = reuse_or_add();
    if (thread) {
        thread->id = (int32_t)syscall(SYS_gettid);
        char name[SYSTEM_NAME_SIZE];
        thread_names_read_own(name);
        thread->as_caller = ranges_begin_thread(thread->ranges, name);
        pthread_setspecific(end_key, thread);
    }
    return thread;
}

struct program_thread *threads_first(void) {
    return first;
}

struct recorder_cost threads_total_cost(void) {
    struct late_cost late = timing_late_cost();
    struct recorder_cost total = {.rows_ns = late.all_ns, .stalls_ns = late.stalls_ns};
    for (const struct program_thread *thread = first; thread; thread = thread->next)
        cost_meter_add_to_total(&thread->cost, &total);
    return total;
}

int64_t threads_row_cost_ns(void) {
    struct cost_spread spread = {0};
    for (const struct program_thread *thread = first; thread; thread = thread->next)
        cost_meter_add_to_spread(&thread->cost, &spread);
    struct late_cost late = timing_late_cost();
    return cost_spread_usual_ns(&spread, MAX(late.all_ns - late.stalls_ns, 0));
}

void threads_after_fork(void) {
    struct program_thread *thread = threads_own;
    first = thread;
    if (!thread)
        return;
    thread->next = NULL;
    thread->id = (int32_t)syscall(SYS_gettid);
    inbox_take_all(&thread->records, NULL);
}
