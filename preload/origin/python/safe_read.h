/* Reads memory of this process that another thread may be freeing, without any risk of a fault.
 * Each read is a system call. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the calling thread may read so now. Ask before each batch of reads, since a program can
 * enter a sandbox at any time. If not, a note in the session says why. */
bool safe_read_is_possible(void);

/* False unless all of it was there. `errno` is left alone. */
bool safe_read(void *copy, uintptr_t address, size_t size);
