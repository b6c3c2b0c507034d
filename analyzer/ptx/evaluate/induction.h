/* Tracks induction variables during a loop's probe (see loop_skip.h).
 *
 * After n more periods, a varying value is predicted to be `lanes + n * deltas`. That can stop
 * being true: a comparison flips, a sum overflows, a quotient steps. Each function lowers the
 * probe's `valid_periods` to the last n for which its instruction still behaves as it does now. */
#pragma once

#include "analyzer/ptx/evaluate/evaluator.h"

/* Sets the deltas of `result`, whose `lanes` hold the instruction's result for `sources`. */
void induction_follow_arithmetic(struct loop_probe *probe, const struct ir_instruction *instruction,
                                 const struct warp_value *const sources[SOURCE_LIMIT],
                                 uint32_t lanes, struct warp_value *result);

/* An access costs the same only while all its addresses move together, by whole `granule_bytes`. */
void induction_follow_address(struct loop_probe *probe, const struct warp_value *address,
                              uint32_t lanes, struct ir_type type, uint64_t granule_bytes);
