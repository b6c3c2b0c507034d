/* What the recorder tells the session's reader, each thing once. */
#pragma once

#include <cuda.h>

/* Any thread. A note that was already posted is ignored. */
void notes_post(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notes_coverage_gap(const char *entry_point);

/* Stores a result's name and description, the first time that it is seen. */
void notes_name_result(CUresult result);
