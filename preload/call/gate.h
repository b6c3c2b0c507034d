/* Decides which calls are recorded. Any thread, except where a function says otherwise.
 *
 * --delay, --duration, --range and --profiler-api open and shut a gate. While it is open every call
 * is counted, and the timing mode says which also get a row. A "window" is a stretch of the run in
 * which all of them do. */
#pragma once

#include "preload/call/cost_meter.h"
#include "preload/call/sampling/cycles.h"
#include "preload/queue/tallies.h"

struct record_decision {
    bool is_counted; /* The gate is open. */
    bool has_row;
    uint32_t window;   /* The one that the call is in; 0 if that is the whole session, or none. */
    int64_t coarse_ns; /* The time, under sampled timing. Otherwise 0. */
};

struct record_decision gate_decide(void);

/* Whether a call would be counted now. It opens no window. */
bool gate_is_open(void);

/* Whether the timing mode gives few calls a row now: it is off, or between sampled windows. */
bool gate_is_sparse(void);

/* Under sampled timing: whether a kernel or graph launch outside every window gets a row after all.
 * `random` is the calling thread's own state. */
bool gate_picks_launch(struct timing_history history, uint64_t *random);

/* Under sampled timing, on the writer, at each tick: opens windows as the budget allows. */
void gate_update_sampling(struct recorder_cost total_cost, int64_t row_cost_ns);

/* Under sampled timing, for each operation and wait that is counted. See `cycles_note_call`. */
void gate_note_call(struct cycle_watch *watch, uint64_t what, int64_t coarse_ns);

/* For cuProfilerStart and cuProfilerStop. */
void gate_set_profiler(bool on);

/* Whether this is the range that --range names. Report each opening and closing of such a range. */
bool gate_is_trigger(const char *name);
void gate_set_trigger(bool opened);

/* At the end: notes why nothing was recorded, if the gate never opened. */
void gate_explain(void);
