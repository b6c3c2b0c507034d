/* Writes all that a staged trace holds of one process into a new session, by running the other
 * passes of this folder in order. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Failures stay in the session and in the staging database. */
void session_fill(struct session *session, struct staging *staging, int64_t process);
