/* Follows how values change from one repeat of a loop to the next, and for how long that holds.
 *
 * In repeat n a moving value is `lanes + n * steps`. Each function lowers the probe's horizon to
 * the last repeat in which its instruction still behaves as it does now. */
#pragma once

#include "analyzer/ptx/evaluate/machine.h"

/* Sets the steps of `result`, whose `lanes` hold the instruction's result for `sources`. */
void drift_arithmetic(struct probe *probe, const struct instruction *instruction,
                      const struct warp_value *const sources[SOURCE_LIMIT], uint32_t lanes,
                      struct warp_value *result);

/* An access costs the same only while all its addresses move together, by whole `granule_bytes`. */
void drift_address(struct probe *probe, const struct warp_value *address, uint32_t lanes,
                   struct type type, uint64_t granule_bytes);
