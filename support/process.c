#include "support/process.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* An orphan that nobody has waited for still answers to its pid. */
static bool is_zombie(pid_t pid) {
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *name_end = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && strncmp(name_end, ") Z", 3) == 0;
}

enum process_state process_state_of(const char *host, int64_t pid) {
    char here[HOST_NAME_MAX + 1] = "";
    if (gethostname(here, sizeof here - 1) != 0 || !host || strcmp(host, here) != 0 || pid <= 0 ||
        pid > INT_MAX)
        return PROCESS_MAY_LIVE;
    if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
        return PROCESS_GONE;
    return is_zombie((pid_t)pid) ? PROCESS_ZOMBIE : PROCESS_MAY_LIVE;
}
