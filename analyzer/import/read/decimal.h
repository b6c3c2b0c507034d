/* Reads decimal numbers exactly: a double would lose the nanoseconds of a Unix time. */
#pragma once

#include <stdint.h>

/* A number such as "-12.5e3", times 10^`shift`, rounded to the nearest integer. UNKNOWN for NULL,
 * for any other text, and for a number too large. */
int64_t decimal_scaled(const char *text, int shift);
