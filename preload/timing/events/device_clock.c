#include "preload/timing/events/device_clock.h"

#include "support/macros.h"

#include <stdlib.h>

#define ANCHOR_AGE_NS (250 * NS_PER_MS)
#define LAUNCH_LATENCY_NS (10 * NS_PER_US) /* Above any that has been published. */

enum { MAX_DRIFT_ONE_IN = 2000 }; /* 500 parts in a million, the most that NTP slews. */

/* Whether the stream was idle when the start event was recorded. It was if the device shows a wide
 * gap since the last operation, and the host shows one as wide. A gap that only the device shows is
 * time that it spent on another process. */
static bool was_stamped_at_once(const struct lane_tail *tail, const struct bracket_reading *reading,
                                int64_t start_ns) {
    int64_t gap_ns = start_ns - tail->device_ns;
    int64_t host_gap_ns = reading->opened_ns - tail->submitted_ns;
    int64_t slack_ns = 2 * LAUNCH_LATENCY_NS + host_gap_ns / MAX_DRIFT_ONE_IN;
    return reading->follows_directly && gap_ns > LAUNCH_LATENCY_NS / 2 &&
           gap_ns < host_gap_ns + slack_ns;
}

/* An event with this device time was not stamped before `recorded_ns`. The offset rises to any such
 * bound. It falls only for an event that was stamped at once, and then only as fast as clocks can
 * drift, since a thread may be descheduled between reading the clock and recording the event. */
static void fix_offset(struct device_clock *clock, int64_t device_ns, int64_t recorded_ns,
                       bool at_once) {
    int64_t least_ns = recorded_ns - device_ns;
    if (least_ns < clock->offset_ns && !at_once)
        return;
    int64_t drift_ns = MAX(device_ns - clock->fixed_ns, 0) / MAX_DRIFT_ONE_IN;
    clock->offset_ns = MAX(least_ns, clock->offset_ns - drift_ns);
    clock->fixed_ns = device_ns;
}

static int64_t ceiling_at(const struct device_clock *clock, int64_t device_ns) {
    return clock->ceiling_ns + llabs(device_ns - clock->ceiling_set_ns) / MAX_DRIFT_ONE_IN;
}

/* An event with this device time had been stamped by `host_ns`. */
static void lower_ceiling(struct device_clock *clock, int64_t device_ns, int64_t host_ns) {
    if (clock->has_ceiling && ceiling_at(clock, device_ns) <= host_ns - device_ns)
        return;
    clock->has_ceiling = true;
    clock->ceiling_ns = host_ns - device_ns;
    clock->ceiling_set_ns = device_ns;
}

/* Learns from a start event, and returns its device time. */
static int64_t observe_start(struct device_clock *clock, const struct lane_tail *tail,
                             const struct bracket_reading *reading) {
    int64_t start_ns = clock->anchor_ns + reading->since_anchor_ns;
    bool at_once = was_stamped_at_once(tail, reading, start_ns);
    fix_offset(clock, start_ns, reading->opened_ns, at_once);
    if (at_once)
        lower_ceiling(clock, start_ns, reading->call_ns);
    return start_ns;
}

static void observe_end(struct device_clock *clock, const struct bracket_reading *reading,
                        int64_t end_ns) {
    fix_offset(clock, end_ns, MAX(reading->returned_ns, reading->unfinished_ns), false);
    clock->offset_ns = MIN(clock->offset_ns, reading->finished_ns - end_ns);
    lower_ceiling(clock, end_ns, reading->finished_ns);
}

struct bracket_placement device_clock_place(struct device_clock *clock, struct lane_tail *tail,
                                            const struct bracket_reading *reading) {
    int64_t start_ns =
        reading->shares_start ? tail->device_ns : observe_start(clock, tail, reading);
    int64_t duration_ns = MAX(reading->elapsed_ns, 0), end_ns = start_ns + duration_ns;
    bool is_new_anchor =
        !reading->shares_start && (!clock->has_anchor || reading->since_anchor_ns > ANCHOR_AGE_NS);
    if (is_new_anchor) {
        clock->has_anchor = true;
        clock->anchor_ns = start_ns;
    }
    observe_end(clock, reading, end_ns);

    int64_t host_start_ns = start_ns + clock->offset_ns;
    if (reading->shares_start && host_start_ns < reading->call_ns) {
        /* The device passed the shared event before this operation was launched. Only the time that
         * surely came before the launch is subtracted, so the duration is still an upper bound. */
        int64_t latest_start_ns = MAX(host_start_ns, start_ns + ceiling_at(clock, start_ns));
        duration_ns = MAX(duration_ns - MAX(reading->call_ns - latest_start_ns, 0), 0);
        host_start_ns = reading->call_ns;
    }
    struct bracket_placement placement = {
        .start_ns = MAX(host_start_ns, tail->host_ns),
        .duration_ns = duration_ns,
        .met_idle_stream = host_start_ns < reading->submitted_ns + LAUNCH_LATENCY_NS,
        .met_empty_queue = host_start_ns < reading->returned_ns + LAUNCH_LATENCY_NS &&
                           tail->host_ns < reading->opened_ns + LAUNCH_LATENCY_NS,
        .is_new_anchor = is_new_anchor,
    };
    /* The next may overlap this one by as much as clocks drift. Otherwise a fast device clock would
     * push a stream that is never idle further and further into the future. */
    int64_t host_end_ns = MAX(end_ns + clock->offset_ns,
                              placement.start_ns + duration_ns - duration_ns / MAX_DRIFT_ONE_IN);
    *tail = (struct lane_tail){end_ns, host_end_ns, reading->submitted_ns};
    return placement;
}
