/* What every record of a Kineto trace has, whatever it describes. */
#pragma once

#include "analyzer/import/read/json_records.h"

/* Whether it is one of the traceEvents, and not a section of the file such as deviceProperties. */
bool kineto_record_is_event(const struct json_record *record);

/* The "pid" or "tid": a number, the number that ends a name such as "stream 7", or else a hash of
 * the name. UNKNOWN if the field is absent. */
int64_t kineto_record_id(const struct json_record *event, const char *key);
