#include "preload/base/clock.h"

#include "preload/base/hot.h"

#include <sys/syscall.h>
#include <unistd.h>

HOT_DATA int64_t clock_origin_ns;
int64_t clock_process_start_ns;

bool clock_sleep_briefly(int64_t deadline_ns) {
    if (clock_now_ns() >= deadline_ns)
        return false;
    /* `nanosleep` would add a cancellation point to the program's call. */
    syscall(SYS_nanosleep, &(struct timespec){0, 100 * NS_PER_US}, NULL);
    return true;
}
