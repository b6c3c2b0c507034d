/* Counts the code objects that Python frees, by address. Before 3.12 they have no serial number,
 * and the count tells one from the next at its address.
 *
 * It puts a function of ours in front of the one that frees them. Any thread. */
#pragma once

#include "preload/origin/python/interpreter.h"

enum { CODE_FREES_BITS = 12 };

/* For the inline function. */
extern _Atomic uint32_t code_frees[1 << CODE_FREES_BITS];

/* Once, before any frame is read. */
void code_frees_start(const struct python_interpreter *python);

/* False for a version that needs no count, and once another tool has taken our place. */
bool code_frees_are_counted(const struct python_interpreter *python);

/* Addresses share counts, so one may also move while its object lives. */
static inline _Atomic uint32_t *code_frees_at(uintptr_t address) {
    return &code_frees[address * UINT64_C(0x9E3779B97F4A7C15) >> (64 - CODE_FREES_BITS)];
}
