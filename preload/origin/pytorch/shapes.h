/* Reads the shapes of an operator's inputs, and bounds how many different ones are stored. Any
 * thread. */
#pragma once

#include "preload/origin/pytorch/library.h"

enum { SHAPES_SIZE = 1536 };

/* Only at the record's start. Writes them as torch.profiler does, "[[512, 1024], [1024], []]", or
 * an empty text if any is not known. It runs no code of a tensor's class. */
void shapes_read(const struct pytorch_record *record, char text[SHAPES_SIZE]);

/* Whether stacks may have these shapes. Where sizes change with every step, each would otherwise
 * make new stacks, until there was no room left for those of new lines. Never under our lock. */
bool shapes_admit(const char *text);
