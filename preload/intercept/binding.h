/* The route in through the dynamic loader: whatever it binds to the driver gets a thunk.
 *
 * The recorder exports none of the driver's names, since that would change which definition a
 * reference finds, or whether it finds one. Instead, when a driver has been loaded:
 *
 *  1. Its entry points' symbols are made to give thunks. From then on the loader itself hands these
 *     out, to lazy calls, later plugins and `dlsym`, exactly where it would have given the driver.
 *  2. References that it bound earlier, in the same `dlopen` or at start-up, are changed to match.
 *
 * So a weak reference, a variable, and a function that only shares a name are never touched. Nor is
 * an interposer or a stub: its calls are recorded when it passes them on to the driver.
 *
 * blas/libraries.h does the same for cuBLAS, at the same moments.
 *
 * This must happen after relocation, and before any constructor can call the driver. The `_init` of
 * every object that is linked in the usual way, the driver's too, calls `__gmon_start__` at just
 * that point if anything defines it. We do. */
#pragma once

/* Does the above if a driver has come since the last call, as one without `_init` may have. It may
 * reset `dlerror`, so the thread must be about to do that anyway. Never under our lock. */
void binding_catch_up(void);
