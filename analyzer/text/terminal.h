/* Puts users' text on a terminal as text: it can never move the cursor or change a colour. */
#pragma once

/* A copy, for the caller to free, with control characters and broken UTF-8 spelled as \xNN. */
char *terminal_escape(const char *text);

/* Prints "warpline: <message>" on stderr, escaped, as one line. */
void terminal_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
