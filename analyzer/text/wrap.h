/* Breaks a paragraph into lines, for a terminal or Markdown. */
#pragma once

#include <stdio.h>

/* Prints text in lines of at most `width` columns. The first starts with `first`, and the rest are
 * indented as far. */
void wrap_print(const char *first, const char *text, size_t width, FILE *out);
