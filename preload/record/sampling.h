/* Spends the budget of sampled timing, in two ways.
 *
 * In windows, everything is timed, so that idle time can be analyzed there. Between them, a kernel
 * is timed with a chance that grows with its length, so that the largest totals are the surest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tally;
struct thread;

/* The number of the window that is open now, or 0. Any thread. */
uint32_t sampling_window(void);

/* Whether to time a kernel or graph launch that no window covers. `tally` is NULL for a new one. */
bool sampling_picks(struct thread *thread, struct tally *tally);

/* On the writer, every few milliseconds: opens a window when the time saved up can pay for it. */
void sampling_adapt(void);
