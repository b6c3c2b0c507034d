/* The thread that owns the session file. It never calls the driver, so it can record a hang.
 *
 * It commits five times a second. These functions are for the program's threads. */
#pragma once

#include <stdbool.h>

/* Once. Waits up to two seconds for the file, so that even an early crash leaves one. False if it
 * cannot be made. */
bool writer_start(void);

/* Asks for a commit soon. */
void writer_flush(void);

/* Writes all that is left, marks the exit clean, and closes the file. */
void writer_stop(void);
