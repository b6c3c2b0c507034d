/* Lowers a kernel's PTX to IR, inlining the functions that it calls. */
#pragma once

#include "analyzer/ptx/parse/module_index.h"
#include "support/error.h"

/* Fills a zeroed `ir`, which needs `ir_clear` even after a failure. A branch to the
 * instruction count ends the kernel. */
bool parse_kernel(const struct module_index *module, const struct ptx_function *kernel,
                  struct ir *ir, struct error *error);
