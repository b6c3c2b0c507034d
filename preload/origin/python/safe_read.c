#include "preload/origin/python/safe_read.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static _Thread_local pid_t process; /* Asked for each batch, since a fork changes it. */
static _Thread_local bool is_filter_trusted;

void safe_read_trust_filter(bool is_trusted) {
    is_filter_trusted = is_trusted;
}

const char *safe_read_obstacle(void) {
    int errno_before = errno;
    /* A filter may refuse the question too. A kernel that has no filters does not know it. */
    int mode = prctl(PR_GET_SECCOMP);
    bool is_filtered = mode > 0 || (mode < 0 && errno != EINVAL);
    errno = errno_before;
    if (is_filtered && !is_filter_trusted)
        return "a seccomp filter might answer process_vm_readv by killing the process. `warpline "
               "run` tries the call first, under the filters that it has itself";
    process = getpid();
    pid_t copy = 0;
    return safe_read(&copy, (uintptr_t)&process, sizeof copy)
               ? NULL
               : "the system refuses process_vm_readv";
}

bool safe_read(void *copy, uintptr_t address, size_t size) {
    return safe_read_pieces(copy, size, &(struct iovec){(void *)address, size}, 1);
}

/* Not the function of that name, which sanitizers intercept. */
bool safe_read_pieces(void *copy, size_t size, const struct iovec *pieces, size_t count) {
    int errno_before = errno;
    struct iovec to = {copy, size};
    long read_bytes = syscall(SYS_process_vm_readv, process, &to, 1L, pieces, count, 0L);
    errno = errno_before;
    return read_bytes == (long)size;
}
