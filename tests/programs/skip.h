/* Lets a program skip time. It replaces `clock_gettime` for the whole process, so the simulated
 * device and the recorder both see a day pass in no time. Only the CPU clocks stay. */
#pragma once

#include "tests/programs/program.h"

#include <dlfcn.h>

static _Atomic int64_t skipped_ns;

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    static __typeof__(clock_gettime) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "clock_gettime");
    if (next(clock_id, tp) != 0)
        return -1;
    if (clock_id == CLOCK_PROCESS_CPUTIME_ID || clock_id == CLOCK_THREAD_CPUTIME_ID)
        return 0;
    int64_t time_ns = tp->tv_sec * NS_PER_S + tp->tv_nsec + skipped_ns;
    *tp = (struct timespec){time_ns / NS_PER_S, time_ns % NS_PER_S};
    return 0;
}

static inline void skip_ms(int64_t duration_ms) {
    skipped_ns += duration_ms * NS_PER_MS;
}

/* Keeps the stream busy for longer than a loaded machine holds a thread up... */
static inline void hold(CUfunction function, CUstream stream) {
    launch(function, stream, 4 * NS_PER_S);
}

/* ...until this. */
static inline void release_hold(void) {
    skip_ms(4000);
}
