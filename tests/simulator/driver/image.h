/* Finds the kernels in a code image: PTX text, a cubin, a fat binary or its wrapper.
 *
 * It shares no code with the analyzer's readers, so that it can contradict them. Like a driver, it
 * is given no length and trusts the image. */
#pragma once

#include "support/array.h"

#include <stdbool.h>

struct parameter {
    size_t offset, size;
};

struct kernel_code {
    char *name;
    bool has_ptx; /* Without it, only the name is known. */
    ARRAY(struct parameter) parameters;
    int static_shared_bytes;
};

struct image {
    ARRAY(struct kernel_code) kernels;
};

/* Returns false if `bytes` is none of the four. */
bool image_read(struct image *image, const void *bytes);
void image_free(struct image *image);
