#include "preload/record/descriptors.h"

#include "support/macros.h"

#include <fcntl.h>
#include <sched.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 5.9 and later, on every architecture. Older headers lack both. */
enum { CALL_CLOSE_RANGE = 436, CLOSE_AFTER_UNSHARING = 2 };

static int descriptor_limit(int most) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)MIN(limit.rlim_cur, (rlim_t)most);
}

/* Raw calls, because a sanitizer in the program would take these low numbers for the program's. */
int descriptors_open(const char *path, int flags, int mode) {
    int low = (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
    if (low < 0)
        return low;
    int high = (int)syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, descriptor_limit(1024) * 15 / 16);
    if (high < 0)
        return low;
    syscall(SYS_close, low);
    return high;
}

void descriptors_isolate(void) {
    /* Our copies of the program's descriptors would keep its pipes open. */
    if (syscall(CALL_CLOSE_RANGE, 0, ~0U, CLOSE_AFTER_UNSHARING) != 0 && unshare(CLONE_FILES) == 0)
        for (int file = descriptor_limit(1 << 16); file-- > 0;)
            syscall(SYS_close, file);
    sqlite3_vfs *layer = sqlite3_vfs_find(NULL);
    if (layer)
        layer->xSetSystemCall(layer, "open", (sqlite3_syscall_ptr)descriptors_open);
}
