/* A thread of the recorder's own. It blocks every signal, and its CUDA calls are never recorded.
 *
 * Its module defines a static `struct worker` with a name and a function. Any thread may start,
 * wake or stop it. */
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

/* Asks it to stop, and waits up to `timeout_ns`. One that is stuck in the driver or the file system
 * is left behind. */
void worker_stop(struct worker *worker, int64_t timeout_ns);

/* How many workers are inside their functions. It never exceeds the number of our threads. */
int worker_count(void);

/* The CPU time of all workers so far. */
int64_t worker_total_cpu_ns(void);
