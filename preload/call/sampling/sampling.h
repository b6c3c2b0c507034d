/* Spends the budget of sampled timing, in two ways.
 *
 * In windows everything is timed, so that steps and idle time can be analyzed there. A window is
 * made to hold about three rounds of the longest cycle that the budget can save up for. It is
 * partly paid for afterwards, but no debt and no saving keeps windows shut for longer than a third
 * of the run so far: a brief one then opens in the meantime.
 *
 * Between windows, a launch is picked with a chance that grows with its length, so that the largest
 * totals are the surest.
 *
 * This is arithmetic only. It reads no clock, and its caller owns the state. One thread updates it,
 * and any thread may ask the two questions, or add to `cycles`, meanwhile. */
#pragma once

#include "preload/call/cost_meter.h"
#include "preload/call/sampling/budget.h"
#include "preload/call/sampling/cycles.h"
#include "support/macros.h"

struct window_plan {
    int64_t length_ns;   /* Of the program's time when it is not being timed. */
    double allowance_ns; /* The cost that there is money for. */
    bool is_interim;     /* The budget is saving for another, or repaying one. */
};

struct sampling {
    _Atomic uint32_t window;
    _Atomic int64_t
        window_end_ns; /* UNKNOWN before the first operation: the first window waits for it. */
    _Atomic double pick_period_ns;
    atomic_bool is_overdrawn;
    struct cycles cycles;

    /* As of the last update. */
    struct budget budget;
    int64_t updated_ns, first_operation_ns;
    struct recorder_cost total_cost;
    double operations_per_ns;
    int64_t wanted_ns; /* The length of the window that is being saved for. */

    /* The latest window. */
    struct window_plan plan;
    int64_t opened_ns;
    double planned_operations;
    struct recorder_cost cost_at_opening;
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
    int64_t row_cost_ns;             /* Of an operation in a window, or UNKNOWN. */
};

/* Call it about every 20 ms, or between windows every 100. It opens, extends and shuts windows. */
void sampling_update(struct sampling *sampling, struct sampling_input input);
