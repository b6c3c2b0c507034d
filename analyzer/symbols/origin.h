/* Tells the user's code from that of CUDA, frameworks, interpreters and the system. */
#pragma once

#include "analyzer/symbols/debug_info.h"

#include <stdbool.h>

bool origin_is_library_module(const char *path);
bool origin_is_runtime_module(const char *path);

/* Library code inside the user's own file: inline wrappers, templates and generated stubs. */
bool origin_is_library_code(const struct source_frame *frame);

/* The public name of a runtime function, for the caller to free: cudaLaunchKernel for
 * __cudaLaunchKernel_ptsz. NULL if the symbol does not have that form. */
char *origin_runtime_call(const char *symbol);

/* Whether `symbol` is the kernel that nvcc generated `stub` for. The host function of a kernel's
 * name only calls its stub. */
bool origin_is_stub_of(const char *stub, const char *symbol);
