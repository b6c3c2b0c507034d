#include "preload/base/worker.h"

#include "preload/base/clock.h"
#include "preload/base/reentry.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 16 << 20 }; /* Demangling recurses deeply. Untouched pages cost nothing. */

static _Atomic int64_t total_cpu_ns;
static atomic_int running;

static void *run_worker(void *argument) {
    struct worker *worker = argument;
    prctl(PR_SET_NAME, worker->name);
    reentry_acquire(); /* For good: none of our own CUDA calls is recorded. */
    running++;
    worker->run();
    running--;
    worker->done = true;
    return NULL;
}

bool worker_start(struct worker *worker) {
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&worker->thread, &attributes, run_worker, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    worker->started = started;
    return started;
}

/* A futex, because a mutex could be left locked by a signal handler that calls exit. */
bool worker_sleep(struct worker *worker, int64_t duration_ns) {
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    total_cpu_ns += cpu_ns - worker->cpu_ns;
    worker->cpu_ns = cpu_ns;
    struct timespec limit = {duration_ns / NS_PER_S, duration_ns % NS_PER_S};
    if (duration_ns > 0 && !worker->stopping)
        syscall(SYS_futex, &worker->woken, FUTEX_WAIT_PRIVATE, 0, &limit, NULL, 0);
    worker->woken = 0;
    return !worker->stopping;
}

void worker_wake(struct worker *worker) {
    worker->woken = 1;
    syscall(SYS_futex, &worker->woken, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void worker_stop(struct worker *worker, int64_t timeout_ns) {
    if (!worker->started || atomic_exchange(&worker->stopping, true))
        return;
    worker_wake(worker);
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    while (!worker->done && clock_sleep_briefly(deadline_ns))
        ;
}

int worker_count(void) {
    return running;
}

int64_t worker_total_cpu_ns(void) {
    return total_cpu_ns;
}
