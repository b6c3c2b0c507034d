/* Folds a session's oldest rows into summaries of intervals, and those into wider ones.
 *
 * Counts, bytes, totals, percentiles, busy time, errors and memory levels survive. Which range,
 * stack or library call a folded row was in does not, nor do dependencies.
 *
 * This only changes the session that it is given, and its caller owns the state and commits.
 * size_limit.h decides when to fold. */
#pragma once

#include "preload/cuda/devices.h"
#include "schema/session.h"

struct fold_state {
    int64_t until_ns; /* What was called up to here has been folded. */
    int64_t width_ns; /* Of an interval. */
    int64_t busy_until_ns[DEVICE_LIMIT];
};

#define FOLD_AT_START                                                                              \
    { .width_ns = NS_PER_S }

/* Adds the SQL functions that folding needs. Call it each time that the file is opened. */
void fold_prepare(struct session *session);

/* Folds about `max_rows` rows of the fullest table, and the same stretch of time in the others.
 * False if there was nothing to fold. */
bool fold_oldest(struct fold_state *fold, struct session *session, int64_t max_rows);

/* Deletes the oldest `max_rows` dependencies, if they far outnumber the operations and calls whose
 * room they would take. False if they do not. */
bool fold_drop_excess_dependencies(struct session *session, int64_t max_rows);

/* How many rows to fold at once, so that the recent ones stay however few the file holds. */
int64_t fold_fraction_of_rows(struct session *session, int64_t max_rows);

/* Widens the intervals until the summaries take at most about `max_bytes`. If one interval of
 * `run_ns` is still too much, it merges launch shapes, and then the kernels that took least time.
 * Roll-ups get new ids. */
void fold_shrink_summaries(struct fold_state *fold, struct session *session, int64_t max_bytes,
                           int64_t run_ns);

/* Merges in the same way until the names and activities that roll-ups use take about that much. */
void fold_limit_names(const struct fold_state *fold, struct session *session, int64_t max_bytes);

/* The name of merged kernels, and the notes that tell of merging. */
#define OTHER_KERNELS "(other kernels)"
void fold_note_merged_shapes(struct session *session);
void fold_note_merged_kernels(struct session *session);

/* An estimate. */
int64_t fold_summary_bytes(const struct fold_state *fold, struct session *session);
