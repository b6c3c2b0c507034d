#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *format, ...) {
    struct error fresh; /* An argument may be the old message. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
    return false;
}

bool error_prefix(struct error *error, const char *format, ...) {
    struct error subject;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject.message, sizeof subject.message, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", subject.message, error->message);
}
