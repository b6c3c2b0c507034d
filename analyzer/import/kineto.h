/* Reads the JSON traces of the PyTorch profiler (Kineto), and warpline's own Perfetto exports. */
#pragma once

#include "analyzer/import/input.h"
#include "analyzer/import/json_records.h"
#include "analyzer/import/stage.h"

bool kineto_read(struct input *input, struct stage *stage, struct error *error);

/* The half of the reader that knows events. An operation whose process the trace leaves open is
 * staged under a negative one, which stands for its track. */
bool kineto_add_event(struct stage *stage, const struct json_record *event, struct error *error);

/* A process or thread: a number, the number that ends a name such as "stream 7", or else a number
 * made from the name. UNKNOWN if the field is absent. */
int64_t kineto_identity(const struct json_record *event, const char *key);
