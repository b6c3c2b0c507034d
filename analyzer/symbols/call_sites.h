/* Says where in the user's code each recorded call stack came from.
 *
 * It reads the programs and libraries that the session names, on this machine only, and only where
 * the build id still matches. One thread at a time. */
#pragma once

#include "analyzer/symbols/binary_cache.h"
#include "schema/session.h"

/* Stores the site of each stack that can be worked out now, in a session that can be written. A
 * failure stays in the session. The caller commits. */
void call_sites_store(struct session *session, struct binary_cache *cache);
