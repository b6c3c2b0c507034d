/* The addresses that programs are given in place of the driver's: THUNK_SLOTS for each entry point.
 *
 * One entry point can have several targets in a process: the driver's, that of a library behind a
 * forwarding driver, a resolver's own answer. Each gets a slot, so that each caller reaches the one
 * it asked for. A thunk leaves its number in `thunk_taken` and jumps to the wrapper, with every
 * argument untouched. Any thread may call these functions.
 *
 * The thunks of cuBLAS's functions follow the driver's. blas/libraries.h hands those out. */
#pragma once

#include "preload/intercept/blas/functions.h"
#include "schema/entry_points.h"

#define THUNK_SLOTS 8
#define THUNK_SIZE 16

#ifndef __ASSEMBLER__

#include "preload/call/call.h"

extern _Thread_local uint32_t thunk_taken;

/* What each thunk stands for, or NULL. */
extern void *_Atomic thunk_targets[];

void *thunks_address(size_t thunk);

/* For a thunk of the driver's. */
static inline struct call_route thunks_route_of(uint32_t thunk) {
    return (struct call_route){&ENTRY_POINTS[thunk / THUNK_SLOTS], thunk_targets[thunk]};
}

/* The entry point and target of the thunk just taken. A wrapper calls this before anything else. */
struct call_route thunks_route(void);

/* What to hand out for `target`. That is `target` itself if it is ours already, or if the slots
 * have run out. */
void *thunks_wrap(const struct entry_point *entry, void *target);

bool thunks_contain(const void *address);

/* The target of a thunk. Any other address is returned as it is. */
void *thunks_unwrap(void *address);

/* Frees the entry point's slots for all targets but these, when the others have been unloaded. */
void thunks_keep_only(const struct entry_point *entry, void *const *live, int count);

#endif
