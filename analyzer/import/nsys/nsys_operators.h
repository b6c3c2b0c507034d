/* Finds PyTorch's operators among NVTX ranges, by the fields that `emit_nvtx` adds to their names.
 */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Adds a pushed range: as an operator with its shapes and product if it is one, or else as it is.
 */
void nsys_operators_add_range(struct staging *staging, struct host_event range);
