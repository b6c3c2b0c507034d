/* Writes a call tree as pprof reads it: a gzipped profile.proto with the sample types "idle" and
 * "gpu". */
#pragma once

#include "analyzer/flame/call_tree.h"

#include <stdio.h>

void pprof_write(const struct call_tree *tree, FILE *out);
