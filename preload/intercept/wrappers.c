#include "preload/intercept/wrappers.h"

#include "preload/intercept/blas/wrappers.h"

/* The assembly's thunks jump through this table. */
#define WRAPPER_OF(name, suffix, since, form, role, wrapper) (void *)wrap_##wrapper,
#define BLAS_WRAPPER_OF(symbol, name, form, ...) (void *)wrap_blas_##form,
void *const THUNK_WRAPPERS[] = {EACH_ENTRY_POINT(WRAPPER_OF) EACH_BLAS_FUNCTION(BLAS_WRAPPER_OF)};
