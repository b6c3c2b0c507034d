/* Samples the Python stack of each thread that launches work while it makes no call, on a thread of
 * its own, and stores `host_samples`. All functions run on the writer. */
#pragma once

#include <stdbool.h>

/* At each tick. Starts the thread once there is a Python to read, unless timing is off. */
void host_samples_start(void);

/* At each tick, with the answer of `gate_is_sparse`. */
void host_samples_set_sparse(bool is_sparse);

/* Posts the last samples. */
void host_samples_stop(void);
