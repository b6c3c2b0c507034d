/* An index of a module's functions, variables and source files. Bodies are parsed on demand. */
#pragma once

#include "analyzer/ptx/container/image.h"
#include "analyzer/ptx/parse/declaration.h"
#include "support/map.h"

struct unit {
    struct map functions; /* Name to `struct function`. */
    struct map variables; /* Name to `struct declaration`. */
    struct map files;     /* 64-bit number to path, a `char *`. */
};

struct function {
    const struct unit *unit;
    const char *header;  /* The text after `.entry` or `.func`. */
    const char *locator; /* The text after a `.loc` that came before it, as in a cubin; or NULL. */
    bool is_kernel;
};

struct ptx_module {
    text_list texts;
    struct unit *units; /* One for each text. */
};

/* A function with a body, from `preferred` (which may be NULL) or else any unit; or NULL. */
const struct function *module_function(const struct ptx_module *module,
                                       const struct unit *preferred, struct token name);
