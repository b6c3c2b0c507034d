/* Reads the SQLite exports of Nsight Systems, of any version. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Whether this SQLite file has the tables of one. */
bool nsys_recognise(const char *path);

/* `cut_off` in the stage says that the file is shorter than its header claims: damage then ends
 * the reading of one table, where it would otherwise be an error. */
bool nsys_read(const char *path, struct stage *stage, struct error *error);
