#include "preload/origin/python/safe_read.h"

#include "preload/queue/notes.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static _Thread_local pid_t process; /* Asked for each batch, since a fork changes it. */

static bool refuse(const char *reason) {
    notes_post("python",
               "What Python did between CUDA calls was not sampled, and backward work may lack "
               "its line: %s.",
               reason);
    return false;
}

bool safe_read_is_possible(void) {
    int errno_before = errno;
    bool is_filtered = prctl(PR_GET_SECCOMP) > 0;
    errno = errno_before;
    if (is_filtered)
        return refuse("the process has a seccomp filter, which might answer process_vm_readv by "
                      "killing it");
    process = getpid();
    pid_t copy = 0;
    return safe_read(&copy, (uintptr_t)&process, sizeof copy) ||
           refuse("the system refuses process_vm_readv");
}

/* Not the function of that name, which sanitizers intercept. */
bool safe_read(void *copy, uintptr_t address, size_t size) {
    int errno_before = errno;
    struct iovec to = {copy, size}, from = {(void *)address, size};
    long count = syscall(SYS_process_vm_readv, process, &to, 1, &from, 1, 0);
    errno = errno_before;
    return count == (long)size;
}
