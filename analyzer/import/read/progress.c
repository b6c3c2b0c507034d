#include "analyzer/import/read/progress.h"

#include "support/clock.h"
#include "support/macros.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { WIDTH = 30, REDRAW_MS = 100 };

static int64_t last_ms;
static bool drawn;

void progress_show(const char *verb, double share) {
    int64_t now_ms = clock_read_ns(CLOCK_MONOTONIC) / NS_PER_MS;
    if (!last_ms)
        last_ms = now_ms;
    if (now_ms - last_ms < REDRAW_MS)
        return;
    last_ms = now_ms;
    if (!isatty(STDERR_FILENO))
        return;
    share = MIN(share, 1);
    char bar[WIDTH + 1] = {0};
    for (int i = 0; i < WIDTH; i++)
        bar[i] = i < share * WIDTH ? '#' : '-';
    fprintf(stderr, "\r\033[K%-8s [%s] %3.0f%%", verb, bar, 100 * share);
    drawn = true;
}

void progress_end(void) {
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
    last_ms = 0;
}
