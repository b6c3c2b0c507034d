/* Lowers PTX's loads, stores, atomics and asynchronous copies to IR. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* False, with nothing appended, for an instruction that has no address. */
bool memory_ops_lower(struct ir_builder *builder, const struct ptx_statement *statement);
