/* Reads what a Kineto trace says of its processes, threads and devices. */
#pragma once

#include "analyzer/import/read/json_records.h"
#include "analyzer/import/staging/staging.h"

/* A section beside traceEvents, such as deviceProperties. Unknown ones are ignored. */
void kineto_metadata_add_section(struct staging *staging, const struct json_record *record);

/* An event of phase "M", with this name. */
void kineto_metadata_add_event(struct staging *staging, const char *name,
                               const struct json_record *record);
