/* Says where in the user's code each recorded call stack came from.
 *
 * It reads the programs and libraries that the session names, on this machine only, and only where
 * the build id still matches. One thread at a time. */
#pragma once

#include "schema/session.h"
#include "support/map.h"

/* Anything may be NULL or UNKNOWN. With no `module`, the stack never left CUDA, framework and
 * interpreter libraries. With a module and no `function`, the file is stripped, rebuilt or gone. */
struct call_site {
    char *api; /* The runtime call, such as cudaMemcpy. */
    char *function, *file;
    int64_t line;
    char *module;    /* A path. */
    int64_t address; /* The return address, as the module's file numbers it. */
};

/* Keeps opened files, so that a job's many sessions share the work. A zeroed one is empty. */
struct binary_cache {
    struct map binaries;
};

void binary_cache_clear(struct binary_cache *cache);

/* Stores the site of each stack that can be worked out now, in a session that can be written. A
 * failure stays in the session. The caller commits. */
void call_sites_store(struct session *session, struct binary_cache *cache);
