/* The table `collectives` for several sessions. The last rank to reach a collective waits for no
 * other, so its time there is that of the transfer, and gives every rank's bandwidth. */
#pragma once

#include "analyzer/job/survey.h"

void bandwidth_fill(const struct survey *survey, struct table *table);

/* For a report on one job: for each collective, the row of the rank that spends longest in it. */
const struct table_definition *bandwidth_section(const struct survey *survey, struct table *table);
