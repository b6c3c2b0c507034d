#include "support/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *memory_check(void *pointer) {
    if (!pointer) {
        fputs("warpline: out of memory\n", stderr);
        exit(2);
    }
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

char *memory_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : text);
}
