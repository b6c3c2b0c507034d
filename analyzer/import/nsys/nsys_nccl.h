/* Reads collectives from the NVTX ranges that NCCL pushes around its calls, and from their payloads
 * where the export has those: as JSON, or as the bytes that `--include-blobs` gives. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Adds a library call for each collective, or for each group of them. Failures stay in `export`. */
void nsys_nccl_add(struct session *export, struct staging *staging);
