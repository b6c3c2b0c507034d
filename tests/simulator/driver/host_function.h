/* Host functions on a stream. Each takes stream time; for want of a driver thread, the function
 * itself is called by the first wait that ends after that time. */
#pragma once

#include "tests/simulator/driver/call.h"

void host_function_run_due(struct call *call);
