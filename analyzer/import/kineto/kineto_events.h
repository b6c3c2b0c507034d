/* Reads the timed events of a Kineto trace: calls, operators, annotations, GPU work and memory. */
#pragma once

#include "analyzer/import/read/json_records.h"
#include "analyzer/import/staging/staging.h"

/* Ignores a category that it does not know. Fails on a time that is not a number. */
bool kineto_events_add(struct staging *staging, const struct json_record *record,
                       struct error *error);
