/* Reads what a Kineto event says of an operator: its inputs, its stack, its place in autograd, and
 * the product or collective that it is. */
#pragma once

#include "analyzer/import/read/json_records.h"
#include "analyzer/import/staging/staging.h"

/* Adds the event, which has its name, thread and times, with all that. */
void kineto_operators_add(struct staging *staging, const struct json_record *record,
                          struct host_event event);

/* Adds a library call with the event's thread and times, if the record describes one. */
void kineto_operators_add_library_call(struct staging *staging, const struct json_record *record,
                                       struct host_event event);

/* From the metadata that `record_param_comms` and its kernels have. It lasts as the record does. */
bool kineto_operators_collective(const struct json_record *record,
                                 struct library_signature_row *signature);

/* The library call of an operation in warpline's own export. Returns false if it has none. */
bool kineto_operators_exported_call(const struct json_record *record,
                                    struct library_signature_row *signature);
