/* Reads the JSON traces of the PyTorch profiler (Kineto), and warpline's own Perfetto exports. */
#pragma once

#include "analyzer/import/read/file_reader.h"
#include "analyzer/import/read/json_records.h"
#include "analyzer/import/staging/staging.h"

bool kineto_read(struct input *input, struct stage *stage, struct error *error);

/* The half of the reader that knows events. An operation whose process the trace leaves open is
 * staged under a negative one, which stands for its track. */
bool kineto_add_event(struct stage *stage, const struct json_record *event, struct error *error);

/* A process or thread: a number, the number that ends a name such as "stream 7", or else a number
 * made from the name. UNKNOWN if the field is absent. */
int64_t kineto_identity(const struct json_record *event, const char *key);
