/* Small things that are done with texts. Any thread. */
#pragma once

#include "support/array.h"

#include <stdio.h>

/* Either may be NULL. */
bool texts_equal(const char *left, const char *right);

bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);

/* How many letters, digits and underscores it starts with. */
size_t text_word_length(const char *text);

/* "a and b": sorted, and each once. It reorders `texts`. For the caller to free; NULL for none. */
char *text_join_distinct(const char **texts, size_t count);

/* A path as one word of a shell command, for the caller to free. */
char *text_quote_path(const char *path);

/* Gathers what is printed to `out`. It must not move while it is open. */
struct text_stream {
    FILE *out;
    char *text;
    size_t size_bytes;
};

void text_stream_open(struct text_stream *stream);

/* Returns the text, for the caller to free. */
char *text_stream_close(struct text_stream *stream);
