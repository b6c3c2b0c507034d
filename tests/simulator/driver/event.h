/* Events, and the device clock that stamps them. */
#pragma once

#include "tests/simulator/driver/stream.h"

void event_drop_context(const struct context *context);
void event_settle(int64_t arrival_ns);

/* Records the event behind the stream's work so far, as a graph's node does. */
CUresult event_record_in_replay(const struct call *call, CUevent handle, struct stream *stream);
