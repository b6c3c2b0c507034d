/* The log of what truly happened: JSON lines in $WARPSIM_LOG/PID.jsonl, with times in Unix ns.
 *
 * It is written through a mapping, so it survives `kill -9` and holds no descriptor that a program
 * could close. Blank lines pad its end. */
#pragma once

#include "tests/simulator/driver/call.h"

void log_open(void);
bool log_enabled(void);

/* Adds a line about `call`. `format` gives further members, without braces. */
void log_call(const struct call *call, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, for work that runs on the device. A time that is still open holds the line back. */
void log_work(const struct call *call, const char *kind, int64_t start_ns, int64_t end_ns,
              const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Writes the lines that waited for the open collective. */
void log_settle(int64_t arrival_ns);

/* Adds the last line, which counts the calls of each entry point. */
void log_finish(void);
