/* The one way to report a failure: return false or NULL, and say why in the caller's `error`.
 *
 * A message names the file or argument at fault, then the cause: "a.sqlite: not a session".
 * It may hold users' text, so whoever prints it escapes it. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Replaces the message. Returns false, so that `return error_set(...)` fails a function. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "<subject>: " before the message. Returns false. */
bool error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
