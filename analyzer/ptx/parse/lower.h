/* Gives PTX instructions their meaning, by appending simple instructions to a builder. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* Loads, stores, atomics and asynchronous copies. False, with nothing added, for anything else. */
bool lower_memory(struct builder *builder, const struct statement *statement);

/* Counts an instruction's floating-point operations, if it has any. */
void lower_flops(struct builder *builder, const struct statement *statement);

/* Computes the result of any other instruction, or makes it unknown. */
void lower_value(struct builder *builder, const struct statement *statement);

/* Makes the registers of the first operand unknown, unless it is an address. */
void lower_forget(struct builder *builder, const struct statement *statement, enum doubt doubt);
