/* Tells the user's code from that of CUDA, frameworks, interpreters and the system, by file and
 * symbol names. */
#pragma once

#include "analyzer/symbols/debug_info.h"

#include <stdbool.h>

bool library_code_is_file(const char *path);
bool library_code_is_runtime_file(const char *path);
bool library_code_is_python(const char *path);    /* The interpreter itself. */
bool library_code_is_installed(const char *path); /* As part of any Python package. */

/* Library code inside the user's own file: inline wrappers, templates and generated stubs. */
bool library_code_is_function(const struct source_frame *frame);

/* The public name of a runtime function, for the caller to free: cudaLaunchKernel for
 * __cudaLaunchKernel_ptsz. NULL if the symbol does not have that form. */
char *library_code_runtime_call(const char *symbol);

/* Whether `symbol` is the kernel that nvcc generated `stub` for. nvcc also makes a host function
 * with the kernel's name, which only calls the stub and is not the call site. */
bool library_code_is_stub_of(const char *stub, const char *symbol);
