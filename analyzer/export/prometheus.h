/* Writes sessions' totals so far in Prometheus's text format. It makes one pass over a session's
 * operations and holds none of them, so it suits a job that is still running. */
#pragma once

#include "analyzer/input/inputs.h"

#include <stdio.h>

bool prometheus_write(struct inputs *inputs, const struct filter *filter, FILE *out,
                      struct error *error);
