/* What a report shows of the tables of lines and operators, which is less than SQL has. */
#pragma once

#include "analyzer/analysis/places/place_times.h"
#include "analyzer/report/report.h"

/* False if the sites show at once that no such section is wanted. */
bool place_sections_may_be_wanted(const struct trace *trace);

/* Adds those that tell something, each with its first rows and the columns that matter there, and
 * returns whether there were any. Idle time is left out unless the whole run was observed. */
bool place_sections_add(struct report *report,
                        const struct table_definition *const definitions[PLACE_KINDS],
                        const struct place_times *times, size_t most_rows, bool is_observed);

/* How many rows such a section gets, and so does one that it partly repeats. */
static inline size_t place_sections_rows(size_t most_rows) {
    return most_rows - most_rows / 2;
}

/* Whether they are few enough to be read whole. */
bool place_sections_are_brief(size_t most_rows);
