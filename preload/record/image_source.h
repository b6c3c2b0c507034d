/* Where an image's bytes are, and how to read those worth keeping. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { IMAGE_MOST_BYTES = 12 << 20, IMAGE_MOST_PIECES = 256 };

/* A -rdc module comes in several fat binaries. */
struct image_piece {
    uint64_t start, size; /* An address, or an offset in the file. */
};

struct image_source {
    char *path; /* NULL when the pieces are in memory. */
    uint64_t file_identity;
    int piece_count;
    struct image_piece *pieces;
};

/* Finds the extent of what was passed to a load call that succeeded. */
bool image_source_locate(struct image_source *source, const void *code);
bool image_source_of_file(struct image_source *source, const char *path);
void image_source_clear(struct image_source *source);

/* The pieces, each at a multiple of 8, for the caller to free; of a large fat binary, only its PTX.
 * NULL if that is nothing or too much, or the file has changed. A file is read only on the writer.
 */
void *image_source_read(const struct image_source *source, size_t *size);
