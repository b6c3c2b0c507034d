#include "preload/base/warnings.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 1400 };

static struct pending_warning {
    char text[TEXT_SIZE];
    atomic_bool claimed, ready;
} warnings[WARNING_TOPIC_COUNT];

static struct stat standard_error;

void warnings_open(void) {
    fstat(STDERR_FILENO, &standard_error);
}

void warnings_post(enum warning_topic topic, const char *format, ...) {
    struct pending_warning *warning = &warnings[topic];
    if (atomic_exchange(&warning->claimed, true))
        return;
    char *text = stpcpy(warning->text, "warpline: ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, warning->text + sizeof warning->text - text - 1, format, arguments);
    va_end(arguments);
    for (; *text; text++)
        if ((unsigned char)*text < ' ')
            *text = '?';
    *text = '\n';
    warning->ready = true;
}

static void print(struct pending_warning *warning) {
    struct stat now;
    if (!warning->ready || !atomic_exchange(&warning->ready, false) ||
        fstat(STDERR_FILENO, &now) != 0 || now.st_dev != standard_error.st_dev ||
        now.st_ino != standard_error.st_ino)
        return;
    /* A closed pipe or a size limit must not signal the program. */
    sigset_t provoked, before;
    sigemptyset(&provoked);
    sigaddset(&provoked, SIGPIPE);
    sigaddset(&provoked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &provoked, &before);
    if (write(STDERR_FILENO, warning->text, strlen(warning->text)) < 0)
        sigtimedwait(&provoked, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void warnings_print(void) {
    for (int topic = 0; topic < WARNING_TOPIC_COUNT; topic++)
        print(&warnings[topic]);
}
