/* What every pass needs while one process of a staged trace is written into a session: the two
 * databases, and the translation of ids from one to the other. Failures stay in the databases. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Set the first three fields, and zero the rest. */
struct conversion {
    struct staging *staging;
    struct session *session;
    int64_t process;
    int64_t origin_ns; /* The session's time 0, on the trace's clock. */
    int64_t rows_done;
    struct map stored_devices, stored_streams, activity_ids;
};

/* The session's id for a staged activity that this entry point submitted. Stores it, and its
 * device, if need be. `api_id` is a name of the session, or 0. */
int64_t conversion_activity(struct conversion *conversion, int64_t staged_id, int64_t api_id);

/* Gives a stream its row, with what the trace says of it, unless it has one or either is UNKNOWN.
 */
void conversion_stream(struct conversion *conversion, int64_t device, int64_t stream);

/* Moves the progress bar. */
void conversion_count_row(struct conversion *conversion);

void conversion_clear(struct conversion *conversion);
