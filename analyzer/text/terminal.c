#include "analyzer/text/terminal.h"

#include "support/memory.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool is_control(int32_t c) {
    bool reorders_text = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || reorders_text;
}

char *terminal_escape(const char *text) {
    char *escaped = memory_zeroed(strlen(text) + 1, strlen("\\xNN"));
    for (char *end = escaped; *text;) {
        int32_t character = 0;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text, -1, &character);
        if (length > 0 && !is_control(character)) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        }
    }
    return escaped;
}

void terminal_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = memory_format_list(format, arguments);
    va_end(arguments);
    char *escaped = terminal_escape(message);
    fprintf(stderr, "warpline: %s\n", escaped);
    free(escaped);
    free(message);
}
