/* Preloaded, it kills the process in place of its Nth change to a file, where N is KILL_AT_WRITE.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_write(void) {
    static long writes;
    const char *last = getenv("KILL_AT_WRITE");
    if (last && ++writes == strtol(last, NULL, 10))
        raise(SIGKILL);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset) {
    count_write();
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

int unlink(const char *name) {
    count_write();
    return (int)syscall(SYS_unlinkat, AT_FDCWD, name, 0);
}
