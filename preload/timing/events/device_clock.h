/* Places an operation's pair of events on the host's clock. This is arithmetic only: it reads no
 * clock and calls no driver, and its caller owns the state.
 *
 * The driver gives only the time between two events, as a float of milliseconds, whose step is 250
 * us after an hour. So "device time" is summed in nanoseconds from an anchor event, which moves on
 * several times a second.
 *
 * The offset from device time to host time needs no work of our own on the device, since ordinary
 * events bound it. An event cannot be stamped before it was recorded or last seen unfinished, nor
 * after it was seen finished. On an idle stream it is stamped at once, which makes the lower bound
 * tight. Between such moments the two clocks may drift apart by 500 parts in a million. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One for each context. It starts as all zeros. */
struct device_clock {
    bool has_anchor, has_ceiling;
    int64_t anchor_ns; /* The device time of the anchor event. */
    int64_t offset_ns; /* Host time less device time: the best lower bound. */
    int64_t fixed_ns;  /* The device time at which the offset was last known to be right. */
    int64_t ceiling_ns, ceiling_set_ns; /* An upper bound on the offset, and its device time. */
};

/* The end of a lane's last placed operation. It starts as all zeros. */
struct lane_tail {
    int64_t device_ns, host_ns;
    int64_t submitted_ns; /* When its end event had been recorded. */
};

/* What is known about a finished bracket. */
struct bracket_reading {
    bool shares_start;     /* Its start event is the end event of the lane's last operation. */
    bool follows_directly; /* No other work entered the stream between that operation and this. */

    /* From the driver. */
    int64_t since_anchor_ns; /* To a start event of its own; 0 if the clock has no anchor yet. */
    int64_t elapsed_ns;      /* From the start event to the end event. */

    /* On the host's clock, in order. */
    int64_t opened_ns;            /* Just before the start event was recorded; or `call_ns`. */
    int64_t call_ns, returned_ns; /* Of the program's call. */
    int64_t submitted_ns;         /* Just after the end event was recorded. */
    int64_t unfinished_ns;        /* The end event was last seen unfinished; or 0. */
    int64_t finished_ns;          /* It had been seen finished. */
};

struct bracket_placement {
    int64_t start_ns, duration_ns; /* On the host's clock. */
    /* It started about when it was submitted, so the duration includes the launch's latency. */
    bool met_idle_stream;
    /* Earlier work had ended by the time of its call, so recording its events cannot have waited
     * for room in the stream's queue. */
    bool met_empty_queue;
    bool is_new_anchor; /* Measure `since_anchor_ns` from its start event from now on. */
};

/* Give it each lane's brackets in order. It updates the clock and the tail. */
struct bracket_placement device_clock_place(struct device_clock *clock, struct lane_tail *tail,
                                            const struct bracket_reading *reading);
