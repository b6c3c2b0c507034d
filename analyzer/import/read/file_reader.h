/* Reads a file or pipe once, from start to end, as UTF-8: gzip is unpacked, UTF-16 converted and a
 * byte-order mark dropped. */
#pragma once

#include "support/error.h"

#include <stddef.h>
#include <stdint.h>

/* The fields are for reading. The caller may also change the bytes in the window. */
struct file_reader {
    const char *path;
    char *bytes; /* The window: `size` bytes and a NUL. */
    size_t size;
    int64_t offset, line; /* Of the window's first byte, from 0 and from 1. */
    bool ended;           /* Nothing follows the window. */
    bool is_gzip;         /* It is gzip. */
    bool cut_off;         /* It is gzip, and stops short. */
    struct file_reader_state *state;
};

/* Opens it, with the first megabyte or so in the window. `path` must outlive it. */
struct file_reader *file_reader_open(const char *path, struct error *error);

/* Drops the window's first `used` bytes and reads more. */
bool file_reader_advance(struct file_reader *file, size_t used, struct error *error);

/* The line of a byte in the window. */
int64_t file_reader_line(const struct file_reader *file, size_t index);

/* A hash of all that was read so far. */
uint64_t file_reader_fingerprint(const struct file_reader *file);

void file_reader_close(struct file_reader *file); /* Accepts NULL. */
