/* Finds the place in the program to which most of some lost time belongs. */
#pragma once

#include "analyzer/rules/finding.h"

/* A zeroed one is empty. Free `ns`. */
struct blame {
    int64_t *ns; /* By site. */
};

void blame_add(struct blame *blame, const struct trace *trace, const struct site *site, int64_t ns);

/* The site with the most, or NULL. */
const struct site *blame_worst_site(const struct blame *blame, const struct trace *trace);

/* A source line; or a range, if the time is spread over many lines; or else an operation's name. */
struct finding_place blame_locate(const struct blame *blame, const struct trace *trace);
