/* Shortens C++ names of any length so that they fit a column and stay distinct. */
#pragma once

#include "support/map.h"

enum { ABBREVIATION_WIDTH = 46 };

/* A zeroed one is empty. */
struct abbreviations {
    struct map word_counts, short_names, taken;
};

/* Tells it of a name. A long name keeps the template arguments that fewest others have. */
void abbreviations_add(struct abbreviations *set, const char *name);

/* Always the same for one name, and never for two. The set owns it. */
const char *abbreviations_get(struct abbreviations *set, const char *name);

/* Gives an empty set the names of another, and the short forms that it has chosen so far. */
void abbreviations_copy(struct abbreviations *into, const struct abbreviations *from);

void abbreviations_clear(struct abbreviations *set);

/* One name on its own, for the caller to free. */
char *abbreviate(const char *name);

/* A copy of at most `width` columns, with ".." for what was cut from the middle. */
char *abbreviate_middle(const char *text, size_t width);

/* The same, but a path such as "a/b/c" keeps its last parts whole. */
char *abbreviate_path(const char *text, size_t width);
