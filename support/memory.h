/* Allocation that cannot fail, for the analyzer: it exits with status 2 when memory runs out.
 *
 * The recorder must outlive a failed allocation, so it is not linked with this module. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* For a function that fails only for want of memory. */
void memory_require(bool had_memory);

/* Returns `pointer`, unless it is NULL. For other allocators, such as `map_put`. */
void *memory_check(void *pointer) __attribute__((returns_nonnull));

/* Each result is the caller's to `free`. */
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *pointer, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_text(const char *text); /* NULL stays NULL. */
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *memory_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));
