/* Takes call stacks, and stores each distinct one as modules and addresses, to be named later. */
#pragma once

#include <stdint.h>

struct thread;

/* Loads the unwinder, or notes why there are no stacks. */
void stacks_start(void);

/* The id of the calling thread's stack, or 0. Never under a lock of ours. */
uint32_t stacks_take(struct thread *thread);

/* After any dlclose. */
void stacks_notice_unload(void);
