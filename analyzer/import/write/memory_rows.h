/* Writes allocations and memory levels, from a trace's allocations and releases or from its levels.
 */
#pragma once

#include "analyzer/import/write/conversion.h"

void memory_rows_write(struct conversion *conversion);
