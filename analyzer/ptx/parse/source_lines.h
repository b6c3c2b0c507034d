/* Follows `.loc` directives to the line that a user would look at. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* One for each function being parsed. */
struct locator {
    struct ptx_location caller, kernel_line; /* Of the call; empty in the kernel itself. */
    struct map seen;                         /* What `inlined_at` may refer to. */
};

/* Takes what follows `.loc`, and sets the builder's locations. */
void locator_take(struct locator *locator, struct builder *builder, struct lexer *lexer);
