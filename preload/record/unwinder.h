/* Lists the calling thread's return addresses, with libunwind.
 *
 * The library is opened privately: linked, it would take over the program's C++ exceptions. */
#pragma once

#include <stdbool.h>

bool unwinder_load(void);

/* How many it stored, innermost first; 0 if it is not loaded or no longer safe. Any thread. */
int unwinder_trace(void **addresses, int most);
