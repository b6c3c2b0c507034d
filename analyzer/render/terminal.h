/* Puts users' text on a terminal as text: it can never move the cursor or change a colour. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Decodes the character at `text` and returns its length in bytes, or 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *character);

/* A copy, for the caller to free, with control characters and broken UTF-8 spelled as \xNN. */
char *terminal_escape(const char *text);

/* Prints "warpline: <message>" on stderr, escaped, as one line. */
void terminal_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
