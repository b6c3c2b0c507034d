/* Turns the paths of a command line into sessions, which are opened one at a time.
 *
 * A path is a session, another profiler's trace, or a folder of either. */
#pragma once

#include "analyzer/symbols/call_sites.h"
#include "analyzer/trace/trace.h"

/* A zeroed one is empty. */
struct inputs {
    ARRAY(char *) files; /* Sessions, each once: in the order given, and by name within a folder. */
    bool has_traces;     /* Some were imported, into a folder that lasts until `inputs_clear`. */

    struct binary_cache binaries;

    const char *scratch_folder; /* Private, like the rest. */
    struct map seen;
};

/* Fails on a path that gives no session. Clear the inputs even then. */
bool inputs_add(struct inputs *inputs, char *const *paths, int count, struct error *error);

/* Whether the path names one of the files that were given or found. */
bool inputs_hold(const struct inputs *inputs, const char *path);

/* The session, with the filter applied and its stacks resolved. The caller closes it. */
struct session *inputs_open(struct inputs *inputs, size_t index, const struct filter *filter,
                            struct error *error);

/* The second half of `inputs_open`, for a session that is open already. Closes it on failure. */
struct session *inputs_prepare(struct inputs *inputs, struct session *session,
                               const struct filter *filter, struct error *error);

/* An opened input, read into an analysis. The caller closes it. */
struct analysis *inputs_analyze(struct inputs *inputs, size_t index, const struct filter *filter,
                                struct error *error);

/* Analyzes each in turn. Stops at the first that cannot be read, before or during its visit. */
bool inputs_visit(struct inputs *inputs, const struct filter *filter,
                  void (*visit)(struct analysis *analysis, void *data), void *data,
                  struct error *error);

void inputs_clear(struct inputs *inputs);
