#include "preload/life/last_thread.h"

#include "preload/base/phase.h"
#include "preload/base/worker.h"
#include "support/macros.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAIN_LEFT = 1, WORKERS_RUN = 2, BOTH = MAIN_LEFT | WORKERS_RUN };

static void run(void);

static struct worker worker = {.name = "warpline-exit", .run = run};
static atomic_uint conditions;

/* /proc/self/task has two links, and one more for each thread. The main thread stays listed until
 * the process ends. */
static bool only_workers_remain(void) {
    struct stat tasks;
    int workers = worker_count();
    return stat("/proc/self/task", &tasks) == 0 && (int)tasks.st_nlink == 3 + workers &&
           workers == worker_count();
}

static void run(void) {
    while (worker_sleep(&worker, 20 * NS_PER_MS))
        if (only_workers_remain())
            exit(EXIT_SUCCESS);
}

static void note_condition(unsigned condition) {
    if (atomic_fetch_or(&conditions, condition) == (BOTH & ~condition) && !phase_is_disabled())
        worker_start(&worker);
}

static void on_main_leaving(void *unused) {
    (void)unused;
    note_condition(MAIN_LEFT);
}

void last_thread_watch_main(void) {
    pthread_key_t key;
    if (syscall(SYS_gettid) == getpid() && pthread_key_create(&key, on_main_leaving) == 0)
        pthread_setspecific(key, &worker);
}

void last_thread_expect_workers(void) {
    note_condition(WORKERS_RUN);
}
