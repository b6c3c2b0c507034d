/* Samples the Python stack of each thread that launches work while it makes no call, on a thread of
 * its own, and stores `host_samples`. Both functions run on the writer. */
#pragma once

/* At each tick. Starts the thread once there is a Python to read, unless timing is off. */
void host_samples_start(void);

/* Posts the last samples. */
void host_samples_stop(void);
