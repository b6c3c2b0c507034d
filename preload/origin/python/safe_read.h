/* Reads memory of this process that another thread may be freeing, without any risk of a fault.
 * Each read is a system call. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* Why the calling thread may not read so now, or NULL if it may. Ask before each batch of reads,
 * since a program can enter a sandbox at any time. */
const char *safe_read_obstacle(void);

/* Says whether the seccomp filters that the calling thread has now are known to allow it. */
void safe_read_trust_filter(bool is_trusted);

/* False unless all of it was there. `errno` is left alone. */
bool safe_read(void *copy, uintptr_t address, size_t size);

/* The same for pieces of `size` bytes in all, with one system call. */
bool safe_read_pieces(void *copy, size_t size, const struct iovec *pieces, size_t count);
