/* Writes sessions as one Trace Event JSON file, in the dialect of the PyTorch profiler, with what
 * the importer needs to rebuild them. Memory does not grow with their rows. */
#pragma once

#include "analyzer/input/inputs.h"

#include <stdio.h>

bool perfetto_write(struct inputs *inputs, const struct filter *filter, FILE *out,
                    struct error *error);
