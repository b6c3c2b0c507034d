/* Keeps a summary in its session's file, and uses it only while it is what a fresh analysis would
 * give: the file has not been written since, and the filter and the build are the same. */
#pragma once

#include "analyzer/input/inputs.h"
#include "analyzer/job/summary.h"

/* A number that changes as a recorder or an importer adds to the session. */
uint64_t summary_progress(struct session *session);

/* Must be the last change to the file. `progress` is from the session that was analyzed. */
bool summary_store(const char *path, const struct summary *summary, const struct filter *filter,
                   uint64_t progress, struct error *error);

/* Gives each input's summary in turn, stored or else computed. It lasts for the call. Stops at the
 * first input that cannot be read. */
bool summaries_visit(struct inputs *inputs, const struct filter *filter,
                     void (*visit)(struct summary *summary, void *data), void *data,
                     struct error *error);
