/* Opens a SQLite export of Nsight Systems, of any version, for queries that need not care which
 * tables and columns that version has. The file is never changed, and gets no side files. */
#pragma once

#include "schema/session.h"

/* NULL, and why, unless it is such an export. Close it with `session_close`. */
struct session *nsys_export_open(const char *path, struct error *error);

/* Makes every table of nsys_export.sql readable, empty or with NULLs where the file lacks it. Fails
 * if the file lacks a column that is needed. */
bool nsys_export_make_views(struct session *export, struct error *error);
