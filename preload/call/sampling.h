/* Spends the budget of sampled timing, in two ways.
 *
 * In windows of about 0.1 s everything is timed, so that idle time can be analyzed there. Between
 * them, a launch is picked with a chance that grows with its length, so that the largest totals are
 * the surest.
 *
 * This is arithmetic only. It reads no clock, and its caller owns the state. One thread updates it,
 * and any thread may ask the two questions meanwhile. */
#pragma once

#include "preload/call/budget.h"
#include "preload/call/cost_meter.h"
#include "support/macros.h"

struct sampling {
    _Atomic uint32_t window;
    _Atomic int64_t
        window_end_ns; /* UNKNOWN before the first operation: the first window waits for it. */
    _Atomic double pick_period_ns;
    atomic_bool is_overdrawn;

    /* As of the last update. */
    struct budget budget;
    int64_t updated_ns;
    struct recorder_cost total_cost;
};

#define SAMPLING_AT_START                                                                          \
    { .window = 1, .window_end_ns = UNKNOWN }

/* The number of the window that is open, from 1; or 0. */
uint32_t sampling_window(const struct sampling *sampling, int64_t now_ns);

/* Whether to time a launch that no window covers, given how many like it were timed and how long
 * they typically took. `random` is the state of a generator, which may start at any value. */
bool sampling_picks(const struct sampling *sampling, uint32_t timed_launches, int64_t typical_ns,
                    uint64_t *random);

struct sampling_input {
    int64_t now_ns;
    double budget_share;             /* Of the wall time. */
    struct recorder_cost total_cost; /* Since the start. */
    bool any_operation;              /* Likewise. */
};

/* Call it every few milliseconds. It opens or extends a window when the budget can pay for that. */
void sampling_update(struct sampling *sampling, struct sampling_input input);
