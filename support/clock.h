/* Reads one of the system's clocks. */
#pragma once

#include "support/macros.h"

#include <time.h>

static inline int64_t clock_read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}
