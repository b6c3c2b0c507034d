/* Turns records into rows. On the writer.
 *
 * A record is freed only once its last row is committed, so after a failed commit nothing is lost
 * until the buffer fills. One that stays unfinished gets a provisional row, replaced later. */
#pragma once

#include "schema/session.h"

struct row_counts {
    int64_t operations, timed; /* With rows. */
    int64_t waiting;           /* Operations with none yet. */
    int64_t complete_ns;       /* Every operation called before this has one. */
};

/* Takes what the threads have posted. Call it before storing the messages that it refers to. */
void rows_collect(void);

/* Writes what is finished or overdue, or with `all`, everything. Returns how many rows wait for a
 * commit, and stops when that is `most_rows`. */
size_t rows_store(struct session *session, bool all, size_t most_rows);

/* At the end, where there is no room for the rows that are waiting: turns them into counts. */
void rows_give_up(void);

void rows_store_open_calls(struct session *session);
void rows_settle(bool committed);

/* Unless `thorough`, a writer that is behind leaves `waiting` at 0 and `complete_ns` as it was. */
struct row_counts rows_count(bool thorough);
