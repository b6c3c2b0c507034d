/* A program or library on disk, and the names that it gives to addresses. */
#pragma once

#include "analyzer/symbols/debug_info.h"

#include <stdbool.h>

struct binary;

/* NULL unless the file, or a debug file made from it, has this build id. A NULL id matches none. */
struct binary *binary_open(const char *path, const char *build_id);
void binary_close(struct binary *binary); /* Accepts NULL. */

/* Adds the frames of `debug_info_frames`, or else one with a symbol, or else one that is empty.
 * Accepts NULL. */
void binary_frames(struct binary *binary, uint64_t address, source_frames *frames);

/* The file's constant data, which has its string literals. NULL if it has none. Accepts NULL. */
const char *binary_constants(struct binary *binary, size_t *size_bytes);
