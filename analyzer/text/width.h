/* Measures and cuts UTF-8 text in terminal columns, whatever the locale. Any thread.
 *
 * The unit is the cluster: what a reader sees as one character, such as a letter with its accents
 * or an emoji made of several. A Chinese character or an emoji takes two columns, and any other
 * cluster one, as does a byte that is not UTF-8. No cut falls inside a cluster. */
#pragma once

#include <stddef.h>

struct cluster {
    size_t size_bytes, columns;
};

/* The cluster that a text starts with. The text must not be empty. */
struct cluster width_first_cluster(const char *text);

size_t width_of(const char *text);

/* The size in bytes of the longest start of the text that fits in `columns`. It is an int for the
 * sake of "%.*s". */
int width_head(const char *text, size_t columns);

/* The longest end of the text that fits in `columns`. */
const char *width_tail(const char *text, size_t columns);
