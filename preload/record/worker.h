/* A thread of the recorder's own. It takes no signal, and its CUDA calls are never recorded. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    const char *name; /* At most 15 characters. */
    void (*run)(void);
    pthread_t thread;
    atomic_bool started, stopping, done;
    atomic_int woken;
    int64_t cpu_ns;
};

bool worker_start(struct worker *worker);

/* On the worker: sleeps until the time is up or it is woken. False once it should stop. */
bool worker_sleep(struct worker *worker, int64_t duration_ns);

void worker_wake(struct worker *worker);

/* Asks it to stop. One that is stuck in the driver or the file system is left behind. */
void worker_stop(struct worker *worker, int64_t patience_ns);

/* Never more than there are threads of ours. */
int worker_count(void);

/* The CPU time of all workers so far. */
int64_t worker_total_cpu_ns(void);
