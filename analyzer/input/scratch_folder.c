#include "analyzer/input/scratch_folder.h"

#include "support/file.h"
#include "support/macros.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char path[PATH_MAX];
static int users;

/* By system calls only, since a signal handler calls it. */
static void remove_folder(void) {
    if (!path[0])
        return;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    alignas(struct dirent64) char entries[4096];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            unlinkat(folder, entry->d_name, 0);
            at += entry->d_reclen;
        }
    }
    close(folder);
    rmdir(path);
    path[0] = '\0';
}

static void remove_and_end(int number) {
    remove_folder();
    raise(number);
}

static void watch_signals(void) {
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction old, ours = {.sa_handler = remove_and_end, .sa_flags = SA_RESETHAND};
        if (sigaction(SIGNALS[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(SIGNALS[i], &ours, NULL);
    }
}

const char *scratch_folder_acquire(struct error *error) {
    if (users == 0) {
        snprintf(path, sizeof path, "%s/warpline-XXXXXX", file_temporary_folder());
        if (!mkdtemp(path)) {
            path[0] = '\0';
            error_set(error, "%s: %s (set TMPDIR to a writable folder)", file_temporary_folder(),
                      strerror(errno));
            return NULL;
        }
        watch_signals();
    }
    users++;
    return path;
}

void scratch_folder_release(void) {
    if (--users == 0)
        remove_folder();
}
