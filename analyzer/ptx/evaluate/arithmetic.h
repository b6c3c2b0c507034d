/* Computes the instructions that work on each lane alone, those before OP_SHUFFLE. */
#pragma once

#include "analyzer/ptx/ir/ir.h"

/* Fills the first `lanes` of `out`, which may be one of `sources`, extended as the instruction's
 * type. Returns the lanes whose result PTX leaves undefined. */
uint32_t arithmetic_apply(const struct ir_instruction *instruction,
                          const uint64_t *const sources[SOURCE_LIMIT], uint64_t *out, int lanes);
