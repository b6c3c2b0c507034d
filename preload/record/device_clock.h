/* Turns finished events into a duration and a place on the host's clock. On the harvester.
 *
 * The driver gives only the time between two events, as a float. So device time is summed in
 * nanoseconds from an anchor event that moves on several times a second. Its offset from the host's
 * clock needs no work of our own on the device: an event cannot be stamped before it was recorded
 * or last seen unfinished, nor after it was seen finished, and on an idle stream it is stamped at
 * once. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

struct device_clock {
    int64_t anchor_ns; /* The device time of the context's anchor event. */
    int64_t offset_ns; /* Host time less device time. */
    int64_t fixed_ns;  /* The device time at which the offset was last known to be right. */
    int64_t ceiling_ns, ceiling_set_ns; /* The most that the offset was, at that device time. */
    bool has_ceiling;
};

/* The end of a lane's last harvested operation. */
struct lane_tail {
    uint32_t event;
    int64_t device_ns, host_ns, submitted_ns;
};

struct context;
struct record;

/* Fills in the outcome of a record whose end event was finished at `seen_ns`, and not yet at
 * `unfinished_ns` (or 0). On success it takes over the record's events, and the end event becomes
 * the tail's. */
CUresult device_clock_place(struct context *context, struct lane_tail *tail, struct record *record,
                            int64_t unfinished_ns, int64_t seen_ns);
