/* The recorder's time: monotonic nanoseconds since the process loaded us. Any thread. */
#pragma once

#include "support/clock.h"

#include <stdbool.h>

/* life/ sets both before any call is recorded. */
extern int64_t clock_origin_ns;        /* On the monotonic clock itself. */
extern int64_t clock_process_start_ns; /* About 0, or in a forked child the moment of the fork. */

static inline int64_t clock_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC) - clock_origin_ns;
}

/* Several times cheaper, and up to a scheduler tick behind. */
static inline int64_t clock_coarse_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC_COARSE) - clock_origin_ns;
}

/* For a program's thread that polls one of ours: sleeps for 100 us. Returns false, without
 * sleeping, once the deadline has passed. */
bool clock_sleep_briefly(int64_t deadline_ns);
