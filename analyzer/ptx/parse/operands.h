/* Turns a statement's operands into IR registers: constants, names and special registers. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* The register that holds a term's value as `type`. */
uint32_t operands_read(struct ir_builder *builder, const struct ptx_term *term,
                       struct ir_type type);

/* Makes the statement's results unknown: the registers of its first operand, unless that is an
 * address. */
void operands_forget_results(struct ir_builder *builder, const struct ptx_statement *statement,
                             enum uncertainty uncertainty);
