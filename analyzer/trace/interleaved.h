/* When threads launch into one stream at once, an operation's events also enclose other threads'
 * work. These replace such an operation's `duration_ns` with an estimate of its own time. Its start
 * and end stay, so the stream is still busy for as long as the events say. */
#pragma once

#include "analyzer/trace/trace.h"

/* A stream runs one operation at a time, so time that lies between the events of several is divided
 * among them, by how long each usually takes. Their durations then add up to the stream's time. */
void interleaved_divide(struct trace *trace);

/* An operation with both flags is shortened by the next function. */
enum { INTERLEAVED_SPOT_CHECK = OPERATION_INTERLEAVED | OPERATION_SPOT_CHECK };

/* Between sampled windows the other threads' work has no row to take its share. An operation timed
 * there is cut to the usual time of its shape. */
void interleaved_cut_spot_checks(struct trace *trace);
