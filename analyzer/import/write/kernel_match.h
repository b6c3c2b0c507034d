/* Finds, among a session's kernels, the one that another tool measured with counters. */
#pragma once

#include "analyzer/import/staging/staging.h"

struct kernel_match *kernel_match_new(struct session *session);
void kernel_match_free(struct kernel_match *match); /* Accepts NULL. */

/* The session's activity for a staged one: that of the same kernel and launch shape, or else a new
 * one under the session's name for the kernel. 0 if no kernel, or more than one, fits. */
int64_t kernel_match_find(struct kernel_match *match, struct staging *staging, int64_t staged_id,
                          int64_t process);

/* Adds warnings about kernels that were not found, and about another model of GPU. */
void kernel_match_warn(const struct kernel_match *match, struct staging *staging);
