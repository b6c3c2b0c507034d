/* Finds the PTX in a module's image: PTX text, a cubin, or one or more fat binaries in a row. */
#pragma once

#include "support/array.h"
#include "support/error.h"

/* The most that one image may decompress to. */
#define IMAGE_UNPACKED_LIMIT_BYTES (UINT64_C(512) << 20)

/* One NUL-terminated text for each translation unit. A zeroed one is empty. */
typedef ARRAY(char *) ptx_texts;

/* Appends the PTX nearest to what a device of compute capability `sm` (86 for 8.6; 0 if unknown)
 * ran. Text from a cubin gets its `.file` and `.loc` directives back. Fails, saying why, when it
 * finds none. The image is untrusted. */
bool image_unpack(const void *image, size_t size_bytes, int sm, ptx_texts *texts,
                  struct error *error);

void image_free_texts(ptx_texts *texts);
