/* Tells other profilers' formats apart by their content, and hands each to its reader. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* The whole file in a new stage; or NULL, and what is wrong with it. */
struct stage *formats_read(const char *path, struct error *error);
