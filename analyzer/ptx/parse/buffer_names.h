/* Names what a kernel's addresses point into, in the words of its source where that is safe.
 *
 * PTX has no argument names. They are read from the kernel's declaration, if the source file is on
 * this machine and still declares that kernel, with as many parameters, at the recorded line. */
#pragma once

#include "analyzer/ptx/ir/ir.h"

/* A name for each of the IR's buffers, such as "`out`" or "argument 2"; NULL for index 0.
 * The caller frees each, and the array. */
char **buffer_names_find(const struct ir *ir, const char *symbol);
