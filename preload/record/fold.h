/* Folds a session's oldest rows into summaries of intervals, and those into wider ones. On the
 * writer.
 *
 * Counts, bytes, totals, percentiles, busy time, errors and memory levels survive. Which range or
 * stack a folded row was in does not. */
#pragma once

#include "preload/record/devices.h"
#include "schema/session.h"

struct fold {
    int64_t until_ns; /* What was called up to here has been folded. */
    int64_t width_ns; /* Of an interval. */
    int64_t busy_until_ns[DEVICE_LIMIT];
    int64_t paths_expired_ns; /* Rows from before then may use path ids under `unused_path_id`. */
    uint32_t unused_path_id;
};

/* Folds about `most_rows` rows of the fullest table, and the same stretch of the others. False if
 * there was nothing to fold. */
bool fold_oldest(struct fold *fold, struct session *session, int64_t most_rows);

/* Widens the intervals until the summaries take at most about `most_bytes`. */
void fold_summaries(struct fold *fold, struct session *session, int64_t most_bytes);

int64_t fold_summary_bytes(const struct fold *fold, struct session *session);
