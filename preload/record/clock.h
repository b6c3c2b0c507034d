/* The recorder's time: nanoseconds on the monotonic clock since the process loaded us. */
#pragma once

#include "support/macros.h"

#include <stdbool.h>
#include <time.h>

extern int64_t clock_origin_ns;

static inline int64_t clock_read_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t clock_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC) - clock_origin_ns;
}

/* For a program's thread that waits for one of ours: naps, unless the deadline has passed. */
bool clock_nap_before(int64_t deadline_ns);
