/* Keeps the arguments of a few launches of each kernel and shape, to be evaluated afterwards.
 *
 * Launches that differ only in where their buffers are count as equal. A launch is sampled if it
 * changes a word that has not changed often, so a step counter cannot crowd out a new stride. */
#pragma once

#include <stdint.h>

struct tally;
struct thread;

/* During the launch call. The id of the sample that these arguments equal, or 0. */
uint32_t arguments_sample(struct thread *thread, struct tally *tally, void **parameters,
                          void **extra);

/* Teaches it which values are pointers. Any thread. */
void arguments_note_allocation(uint64_t address, uint64_t size);
