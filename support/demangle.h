/* Turns C++ symbols back into names, however long. Any thread. */
#pragma once

/* The name, for the caller to free; NULL if the symbol is not mangled or memory runs out.
 * It needs about 100 bytes of stack for each character. */
char *demangle(const char *symbol);

/* The same, with no parameter list and no return type. */
char *demangle_without_parameters(const char *symbol);
