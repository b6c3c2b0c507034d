/* Loops in C for the programs of tests/python. */
#include <cuda.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* For a thread that outlives the interpreter, though not the driver. */
void call_until_exit(int (*call)(void));
void await_callers(int count);

/* The CPU time of one launch, in nanoseconds. */
double time_launches(CUfunction kernel, int count);

static atomic_int callers;
static atomic_bool is_exiting;

static void stop_callers(void) {
    is_exiting = 1;
    await_callers(0);
}

void await_callers(int count) {
    while (callers != count)
        sched_yield();
    if (count)
        atexit(stop_callers);
}

void call_until_exit(int (*call)(void)) {
    for (callers++; !is_exiting;)
        call();
    for (callers--;;)
        pause();
}

static double thread_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double time_launches(CUfunction kernel, int count) {
    double start_ns = thread_ns();
    for (int i = 0; i < count; i++)
        cuLaunchKernel(kernel, 864, 1, 1, 256, 1, 1, 0, NULL, NULL, NULL);
    return (thread_ns() - start_ns) / count;
}
