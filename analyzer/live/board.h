/* What a live view shows of some sessions. Columns are in order of importance, so that a narrow
 * screen can drop the last ones. */
#pragma once

#include "analyzer/live/watch.h"
#include "analyzer/report/report.h"

struct board {
    char *summary;    /* "8 sessions: 7 running, 1 ended" */
    text_list alerts; /* The oldest unfinished operation and call, and what could not be read. */
    struct table sessions, kernels, transfers;
    struct abbreviations abbreviations;
};

/* The columns that kernels can be sorted by. Ends with NULL. */
extern const char *const BOARD_ORDERS[];

struct board board_of(struct watch *const *watches, size_t count, const char *order);
void board_clear(struct board *board);
