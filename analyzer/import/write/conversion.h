/* What every pass needs while one process of a staged trace is written into a session: the two
 * databases, and the translation of ids from one to the other. Failures stay in the databases. */
#pragma once

#include "analyzer/import/staging/staging.h"
#include "analyzer/import/vocabulary/cuda_api.h"

struct stack_api {
    int64_t stack_id, api_id; /* The second is staged. */
};

/* Set the first three fields, and zero the rest. */
struct conversion {
    struct staging *staging;
    struct session *session;
    int64_t process;
    int64_t origin_ns; /* The session's time 0, on the trace's clock. */
    int64_t length_ns; /* From there to the end of the last event. UNKNOWN if there is none. */
    int64_t rows_done;
    int64_t skew_ns; /* For false_times.h, which measures it when it is first needed. */
    bool has_skew;
    struct map stored_devices, stored_streams, activity_ids, api_traits;
    struct map stacks, python_stacks; /* With the rest, for stack_rows.h. */
    ARRAY(struct stack_api) stack_apis;
    int64_t last_python_stack_id;
    bool has_first_lines; /* Some frames have the line on which their function begins. */
};

/* INT64_MAX for an event that never ended. */
static inline int64_t conversion_end_ns(const struct host_event_row *event) {
    return event->duration_ns == UNKNOWN ? INT64_MAX : event->start_ns + event->duration_ns;
}

/* A bounded cache from three numbers to an id. The id is 0 if the key is new or was dropped. */
int64_t *conversion_remembered(struct map *map, int64_t a, int64_t b, int64_t c);

/* The session's id for a staged name. 0 stays 0. */
int64_t conversion_name(struct conversion *conversion, int64_t staged_id);

/* What the call with this staged name does. */
struct api_traits conversion_api_traits(struct conversion *conversion, int64_t staged_id);

/* The session's id for a staged activity that this entry point submitted. Stores it, and its
 * device, if need be. `api_id` is a name of the session, or 0. */
int64_t conversion_activity(struct conversion *conversion, int64_t staged_id, int64_t api_id);

/* Gives a stream its row, with what the trace says of it, unless it has one or either is UNKNOWN.
 */
void conversion_stream(struct conversion *conversion, int64_t device, int64_t stream);

/* Moves the progress bar. */
void conversion_count_row(struct conversion *conversion);

void conversion_clear(struct conversion *conversion);
