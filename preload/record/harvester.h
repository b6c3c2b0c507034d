/* The thread that polls timing events and finishes the records of timed operations.
 *
 * It only queries events: it never waits for one, and never touches a stream. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct context;
struct lane;

void harvester_start(void);
void harvester_stop(void);

/* False too once the driver has refused to answer about events again and again. */
bool harvester_is_running(void);

/* Hands over a lane that its thread has done with. */
void harvester_retire(struct lane *lane);

/* Waits until the context, or with NULL every context, has nothing unfinished. */
void harvester_drain(const struct context *context, int64_t deadline_ns);

/* Between these, the harvester asks the driver nothing about the context. */
void harvester_park(struct context *context);
void harvester_resume(struct context *context);
