#include "support/seccomp.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int seccomp_count_filters(void) {
    static const char LABEL[] = "\nSeccomp_filters:";
    char text[8192];
    int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
    const char *line = strstr(text, LABEL);
    return line ? (int)strtol(line + strlen(LABEL), NULL, 10) : 0;
}
