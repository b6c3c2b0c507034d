/* Allocation that cannot fail, for the analyzer: it exits with status 2 when memory runs out.
 *
 * The recorder must outlive a failed allocation, so it is not linked with this module. */
#pragma once

#include <stddef.h>

/* Returns `pointer`, unless it is NULL. For other allocators, such as `map_put`. */
void *memory_check(void *pointer) __attribute__((returns_nonnull));

/* Each result is the caller's to `free`. */
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *pointer, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text); /* NULL stays NULL. */
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
