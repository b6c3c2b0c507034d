/* Resolves `.loc` directives, through inlining, to the innermost line of the user's own source. */
#pragma once

#include "analyzer/ptx/parse/builder.h"

/* One for each function being parsed. */
struct source_lines {
    struct ptx_location caller, kernel_line; /* Of the call; empty in the kernel itself. */
    struct map seen;                         /* What `inlined_at` may refer to. */
};

/* Takes what follows `.loc`, and sets the builder's locations. */
void source_lines_take(struct source_lines *lines, struct ir_builder *builder, struct lexer *lexer);
