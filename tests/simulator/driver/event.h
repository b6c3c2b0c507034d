/* Events, and the device clock that stamps them. */
#pragma once

#include "tests/simulator/driver/context.h"

void event_drop_context(const struct context *context);
void event_settle(int64_t arrival_ns);
