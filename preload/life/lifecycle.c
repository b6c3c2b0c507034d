#include "preload/life/lifecycle.h"

#include "preload/base/clock.h"
#include "preload/base/lock.h"
#include "preload/base/phase.h"
#include "preload/base/settings.h"
#include "preload/base/warnings.h"
#include "preload/call/program_thread.h"
#include "preload/call/pytorch/observer.h"
#include "preload/call/threads.h"
#include "preload/life/kill_notice.h"
#include "preload/life/last_thread.h"
#include "preload/origin/stacks.h"
#include "preload/queue/inbox.h"
#include "preload/timing/timing.h"
#include "preload/write/gpu_samples.h"
#include "preload/write/identity.h"
#include "preload/write/writer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* A process that is being ended gets time to collect what has finished, and not to finish more. */
#define COLLECT_NS (100 * NS_PER_MS)

/* A signal handler may have interrupted a thread that holds a lock which the writer needs. */
#define WRITER_PATIENCE_NS (2 * NS_PER_S)

atomic_bool lifecycle_has_submitted, lifecycle_is_sampling;

static pid_t owner; /* The process that the session belongs to. */

static void before_fork(void) {
    if (!phase_is_disabled())
        gpu_samples_before_fork();
    lock_acquire();
}

/* A child cannot use its parent's CUDA, threads or database. */
static void after_fork_in_child(void) {
    lock_release();
    if (phase_get() != PHASE_WAITING) {
        phase_disable();
        return;
    }
    owner = getpid();
    threads_after_fork();
    clock_process_start_ns = clock_now_ns();
}

static void before_exit_handlers(void *unused) {
    (void)unused;
    if (!phase_is_disabled())
        gpu_samples_await_start();
}

/* NVML's exit handlers must not run while our thread is still starting it. glibc runs the
 * destructors of the exiting thread's variables ahead of every exit handler, so the wait goes
 * there. */
static void guard_nvml_start(void) {
    extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT: glibc's name
    __cxa_thread_atexit_impl(before_exit_handlers, NULL, &owner);
}

static void on_quick_exit(void) {
    lifecycle_end_at_once(false);
}

static void load(void) {
    int errno_before = errno;
    clock_origin_ns = clock_read_ns(CLOCK_MONOTONIC);
    clock_process_start_ns = clock_now_ns();
    owner = getpid();
    identity_note_folder();
    warnings_open();
    last_thread_watch_main();
    guard_nvml_start();
    pthread_atfork(before_fork, lock_release, after_fork_in_child);
    at_quick_exit(on_quick_exit);
    if (getauxval(AT_SECURE))
        phase_disable();
    errno = errno_before;
}

__attribute__((constructor)) void lifecycle_load(void) {
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load);
}

/* Makes our last calls to the driver. It must run before the driver's own exit handlers. */
static void leave_driver(void) {
    if (getpid() != owner || !phase_advance(PHASE_RUNNING, PHASE_EXITING))
        return;
    timing_drain(NULL, clock_now_ns() + settings_get()->exit_wait_ns);
    timing_stop();
    gpu_samples_stop();
    writer_flush();
}

/* The last exit handler to be added runs first, and the driver adds its own at cuInit, with the
 * first context and with the first work. So ours is added again after each. Only its first run does
 * anything. */
static void precede_exit_handlers(void) {
    atexit(leave_driver);
}

/* No thread waits for another here: the waiter might hold the loader's lock, which the other may
 * need. */
void lifecycle_start(bool driver_works) {
    if (phase_advance(PHASE_WAITING, PHASE_NO_DRIVER)) {
        if (writer_start()) {
            stacks_start();
            kill_notice_listen(lifecycle_save);
        } else {
            phase_disable();
        }
        last_thread_expect_workers();
    }
    if (driver_works && phase_advance(PHASE_NO_DRIVER, PHASE_RUNNING)) {
        observer_look_for_pytorch(true);
        precede_exit_handlers();
        timing_start();
    }
    warnings_print();
}

void lifecycle_notice_early_success(const struct entry_point *entry) {
    /* The runtime can start the driver by a private route, so we may never see cuInit. Some watched
     * and loading calls succeed without it. */
    if (phase_get() < PHASE_RUNNING && entry->role != ROLE_WATCH && entry->role != ROLE_LOAD)
        lifecycle_start(true);
    if (entry->role < ROLE_SYNC && !atomic_exchange(&lifecycle_has_submitted, true))
        precede_exit_handlers();
}

void lifecycle_start_sampling(void) {
    if (phase_get() != PHASE_RUNNING || atomic_exchange(&lifecycle_is_sampling, true))
        return;
    precede_exit_handlers();
    gpu_samples_start(leave_driver);
}

/* The child of a vfork shares our memory, and is not the owner. */
static bool has_session(void) {
    return phase_get() != PHASE_WAITING && getpid() == owner;
}

static void collect_times(int64_t longest_ns) {
    if (!phase_is_disabled())
        timing_drain(NULL, clock_now_ns() + MIN(longest_ns, settings_get()->exit_wait_ns));
}

static void save(bool ends_cleanly) {
    if (!has_session())
        return;
    int errno_before = errno;
    collect_times(COLLECT_NS);
    writer_commit_now(WRITER_PATIENCE_NS, ends_cleanly);
    errno = errno_before;
}

void lifecycle_save(void) {
    save(false);
}

void lifecycle_expect_end(void) {
    save(true);
}

void lifecycle_go_on(void) {
    int errno_before = errno;
    if (has_session())
        writer_resume();
    errno = errno_before;
}

void lifecycle_end_at_once(bool has_succeeded) {
    if (!has_session())
        return;
    /* Without us the process would be gone by now, so no handler may run on this thread. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    phase_advance(PHASE_RUNNING, PHASE_EXITING);
    collect_times(has_succeeded ? INT64_MAX : COLLECT_NS);
    phase_disable();
    if (writer_commit_now(WRITER_PATIENCE_NS, true)) {
        writer_resume();
        writer_stop();
    }
    warnings_print();
}

static bool any_record_posted(void) {
    for (const struct program_thread *thread = threads_first(); thread; thread = thread->next)
        if (!inbox_is_empty(&thread->records))
            return true;
    return false;
}

__attribute__((destructor)) static void finish(void) {
    if (getpid() != owner)
        return;
    /* Exit handlers that were added from a library's constructor run after this. */
    leave_driver();
    /* A program that never called cuInit has only failures to show. */
    if (phase_get() == PHASE_WAITING && any_record_posted())
        lifecycle_start(false);
    phase_disable();
    writer_stop();
    warnings_print();
}
