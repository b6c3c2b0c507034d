/* Counts the floating-point operations of arithmetic and tensor-core instructions. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* Appends a site and its count, if the instruction has any FLOPs. */
void flops_count(struct ir_builder *builder, const struct ptx_statement *statement);
