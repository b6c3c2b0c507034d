/* PTX's special registers, such as `%tid.x`, in terms of the fixed ones. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* The register that holds the value of `name`; REG_NONE if it is not one whose value is known. */
uint32_t special_read(struct builder *builder, struct token name);
