#include "analyzer/render/terminal.h"

#include "support/memory.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t utf8_decode(const char *text, uint32_t *character) {
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *character &= 0xFFU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = *character >= 0xD800 && *character <= 0xDFFF;
    return *character < LEAST[length] || *character > 0x10FFFF || surrogate ? 0 : length;
}

static bool is_control(uint32_t c) {
    bool reorders_text = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || reorders_text;
}

char *terminal_escape(const char *text) {
    char *escaped = memory_zeroed(strlen(text) + 1, strlen("\\xNN"));
    for (char *end = escaped; *text;) {
        uint32_t character = 0;
        size_t length = utf8_decode(text, &character);
        if (length && !is_control(character)) {
            end = mempcpy(end, text, length);
            text += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        }
    }
    return escaped;
}

void terminal_message(const char *format, ...) {
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    char *escaped = terminal_escape(memory_check(length < 0 ? NULL : message));
    fprintf(stderr, "warpline: %s\n", escaped);
    free(escaped);
    free(message);
}
