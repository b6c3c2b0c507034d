#include "support/demangle.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum { LONGEST_SYMBOL = 32768 };

/* `__cxa_demangle` is this same code, but gives up on a symbol of over 1,024 characters. */
static char *demangle_with(const char *symbol, int options) {
    if (strnlen(symbol, LONGEST_SYMBOL) == LONGEST_SYMBOL)
        return NULL;
    return cplus_demangle_v3(symbol, options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
}

char *demangle(const char *symbol) {
    return demangle_with(symbol, DMGL_PARAMS);
}

char *demangle_without_parameters(const char *symbol) {
    return demangle_with(symbol, DMGL_NO_OPTS);
}
