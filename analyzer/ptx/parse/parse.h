/* Turns a kernel's PTX, and that of the functions it calls, into code. */
#pragma once

#include "analyzer/ptx/parse/ptx_module.h"

/* Fills a zeroed `code`, which needs `parse_free` even after a failure. A branch to the
 * instruction count ends the kernel. */
bool parse_kernel(const struct ptx_module *module, const struct function *kernel, struct code *code,
                  struct error *error);

void parse_free(struct code *code);
