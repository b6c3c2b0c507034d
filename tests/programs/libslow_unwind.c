/* Stands in for libunwind, and takes 50 ms to find no frame. */
#include <unistd.h>

int unw_backtrace(void **addresses, int most) {
    (void)addresses;
    (void)most;
    return usleep(50000);
}
