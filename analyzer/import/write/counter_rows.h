/* Copies the launches that were measured with hardware counters, and their counters. */
#pragma once

#include "analyzer/import/write/conversion.h"
#include "analyzer/import/write/kernel_match.h"

/* With ANY_PROCESS, those of every process. With a `match`, a launch joins the session's own kernel
 * where one fits. Returns the number of launches. */
int64_t counter_rows_write(struct conversion *conversion, struct kernel_match *match);
