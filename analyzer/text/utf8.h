/* Reads and writes the characters of UTF-8 text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decodes the character at `text` and returns its length in bytes, or 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Writes up to four bytes at `end`, and returns the new end. */
char *utf8_encode(char *end, uint32_t character);

/* In characters. */
size_t utf8_width(const char *text);

/* Whether the byte is part of a character that began before it. */
static inline bool utf8_continues(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}
