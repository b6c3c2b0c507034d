/* The tables of busy and idle time. */
#pragma once

#include "analyzer/tables/definition.h"

/* The mean of `busy_share` over the rows of `device_time`, or NAN. */
double device_time_mean_busy_share(struct analysis *analysis);
