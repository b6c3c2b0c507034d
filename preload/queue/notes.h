/* Tells the session's reader what is missing or unusual in it, each thing once. Any thread. */
#pragma once

#include <cuda.h>

/* A text that was already posted is ignored. */
void notes_post(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says that calls to this entry point pass through unrecorded. */
void notes_post_coverage_gap(const char *entry_point);

/* Stores a result's name and description, the first time that it is seen. */
void notes_describe_result(CUresult result);
