/* Keeps many sessions' details in a temporary file, so that memory does not grow with them.
 *
 * The file lasts only as long as this process, so values go in as they lie in memory. Failures stay
 * in the session that `spool_open` gives, and what is read after one is empty. */
#pragma once

#include "analyzer/job/summary.h"

/* For the caller to `session_close`. */
struct session *spool_open(struct error *error);

/* Adds its detail and its calls of NCCL, which `rank_calls_read` gives back. Returns their id. */
int64_t spool_add(struct session *spool, const struct summary *summary);

/* For the caller to clear. */
struct summary_detail spool_read_workloads(struct session *spool, int64_t id);
collective_list spool_read_collectives(struct session *spool, int64_t id);
