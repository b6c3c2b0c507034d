/* For Python threads that stay in C, and so outlive the interpreter, though not the driver. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

void call_until_exit(int (*call)(void));
void await_callers(int count);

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
