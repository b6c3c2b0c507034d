/* A virtual table that reads one stored source from each session in turn, copying nothing. */
#pragma once

#include "analyzer/input/inputs.h"
#include "analyzer/query/source.h"

struct session_scan {
    const struct query_source *source;
    struct inputs *inputs;
    const struct filter *filter;
    struct error *failure; /* Set when a session cannot be read. */
};

/* Puts the scan in the place of the empty table of its name. It must outlive the database. */
int scan_install(sqlite3 *database, struct session_scan *scan);
