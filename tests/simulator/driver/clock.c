#include "tests/simulator/driver/clock.h"

#include "support/clock.h"
#include "support/macros.h"

/* The kernel wakes a sleeper late, so the last stretch is spun, as a driver's wait is. */
#define SPIN_NS (80 * NS_PER_US)

int64_t clock_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC);
}

int64_t clock_unix_offset_ns(void) {
    int64_t offset_ns = INT64_MIN;
    for (int i = 0; i < 8; i++) { /* A delay between the readings only lowers the difference. */
        int64_t unix_ns = clock_read_ns(CLOCK_REALTIME);
        int64_t difference_ns = unix_ns - clock_now_ns();
        offset_ns = MAX(offset_ns, difference_ns);
    }
    return offset_ns;
}

void clock_sleep_until(int64_t until_ns) {
    for (int64_t left_ns; (left_ns = until_ns - clock_now_ns()) > 0;) {
        int64_t sleep_ns = MIN(left_ns - SPIN_NS, NS_PER_S / 2);
        if (sleep_ns > 0)
            nanosleep(&(struct timespec){.tv_nsec = sleep_ns}, NULL);
    }
}
