#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void memory_require(bool had_memory) {
    if (!had_memory) {
        fputs("warpline: out of memory\n", stderr);
        exit(2);
    }
}

void *memory_check(void *pointer) {
    memory_require(pointer);
    return pointer;
}

void *memory_zeroed(size_t count, size_t size) {
    return memory_check(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *pointer, size_t count, size_t size) {
    return memory_check(reallocarray(pointer, count ? count : 1, size ? size : 1));
}

char *memory_copy_text(const char *text) {
    return text ? memory_check(strdup(text)) : NULL;
}

char *memory_format_list(const char *format, va_list arguments) {
    char *text = NULL;
    memory_require(vasprintf(&text, format, arguments) >= 0);
    return text;
}

char *memory_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    return text;
}
