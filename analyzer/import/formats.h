/* Lists the importers, and chooses one for a file by its content. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Whether the file is surely a trace, or a profiler's report that must be converted to one. */
bool formats_recognise(const char *path);

/* The whole file in a new staging database, for the caller to free; or NULL, and what is wrong. */
struct staging *formats_read(const char *path, struct error *error);
