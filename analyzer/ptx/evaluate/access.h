/* Runs the instructions that touch memory, for `lanes`. */
#pragma once

#include "analyzer/ptx/evaluate/machine.h"

/* Counts an OP_ACCESS. `doubt` is why it is unknown whether it runs, or DOUBT_NONE. */
void access_count(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                  uint8_t doubt);

/* Fills `result`, which starts out unknown, from the arguments or local memory. */
void access_load(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                 struct warp_value *result);

/* Updates local memory; with what is unknown, unless the store is `certain` to happen. */
void access_store(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                  bool certain);

void access_forget_local(struct machine *machine, uint32_t lanes);
