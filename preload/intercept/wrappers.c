#include "preload/intercept/wrappers.h"

/* The assembly's thunks jump through this table. */
#define WRAPPER_OF(name, suffix, since, form, role, wrapper) (void *)wrap_##wrapper,
void *const THUNK_WRAPPERS[ENTRY_POINT_COUNT] = {EACH_ENTRY_POINT(WRAPPER_OF)};
