/* Says which range each thread was in, for stalls whose stacks were not sampled. */
#pragma once

#include "analyzer/analysis/places/host_samples.h"

/* A sample for each stretch in which one range was the innermost. Short ranges are left out. */
struct host_samples range_samples_read(const struct trace *trace);
