#include "analyzer/run/sandbox.h"

#include "schema/settings.h"
#include "support/seccomp.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The answer comes by a pipe, since a status is lost where SIGCHLD is ignored. */
static bool can_read_own_memory(void) {
    int ends[2];
    char answer = 0;
    if (pipe(ends) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* No core file, should it be killed. */
        struct iovec to = {&answer, 1}, from = {"y", 1};
        _exit(process_vm_readv(getpid(), &to, 1, &from, 1, 0) != 1 ||
              write(ends[1], &answer, 1) != 1);
    }
    close(ends[1]);
    bool has_answer = child > 0 && TEMP_FAILURE_RETRY(read(ends[0], &answer, 1)) == 1;
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return has_answer;
}

void sandbox_try_filters(void) {
    int count = seccomp_count_filters();
    char text[16];
    snprintf(text, sizeof text, "%d", count);
    if (count && can_read_own_memory())
        setenv(SETTINGS_FILTERS_VARIABLE, text, true);
    else
        unsetenv(SETTINGS_FILTERS_VARIABLE);
}
