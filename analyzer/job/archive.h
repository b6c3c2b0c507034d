/* Turns values into bytes and back. One function describes a type for both directions, so the two
 * cannot disagree. The bytes mean something only to the build that wrote them. */
#pragma once

#include "support/array.h"

#include <stdbool.h>

/* A zeroed one writes. Free `written`. */
struct archive {
    ARRAY(unsigned char) written;
    const unsigned char *unread;
    size_t unread_size;
    bool is_reading;
    bool is_damaged; /* The bytes ran out or made no sense. From then on it reads zeros. */
};

/* The bytes must outlive it. */
struct archive archive_read(const void *bytes, size_t size);

void archive_bytes(struct archive *archive, void *bytes, size_t size);

/* A value as it lies in memory. Any pointers in it must be set again after reading. */
#define ARCHIVE_PLAIN(archive, value) archive_bytes(archive, &(value), sizeof(value))

/* The number of items that follow: `count` when writing. */
size_t archive_count(struct archive *archive, size_t count);

/* Reading overwrites `text` with NULL or a copy for the caller to free. */
void archive_text(struct archive *archive, char **text);

/* A constant text that equals one of `choices`. Reading gives that one. */
void archive_choice(struct archive *archive, const char **text, const char *const *choices,
                    size_t choice_count);
