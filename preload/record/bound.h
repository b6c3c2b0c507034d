/* Keeps the session, with its journal, within --max-size. */
#pragma once

#include "schema/session.h"

/* What may take only a share of the bound: the divisor. */
enum bound_share {
    SHARE_CODE = 12,
    SHARE_STACKS = 12,
    SHARE_ARGUMENTS = 32,
    SHARE_MESSAGES = 12,
    SHARE_SUMMARIES = 16,
    SHARE_COMMIT = 20,
    SHARE_PENDING = 16,
};

enum { BOUND_ROW_BYTES = 64 };

/* That share of the bound, and at most `most_bytes`. Any thread. */
int64_t bound_share(enum bound_share share, int64_t most_bytes);

/* The rest is for the writer. */
void bound_start(struct session *session);

/* Between commits: makes some room if it is needed. True if it changed something, which must be
 * committed before the next step. */
bool bound_step(struct session *session);
void bound_settle(bool committed);

enum bound_room {
    ROOM_FOR_ROWS,
    ROOM_FOR_COUNTS,  /* What cannot be folded fills the file. */
    ROOM_FOR_NOTHING, /* A reader keeps the journal from being emptied. */
};

/* Between commits. */
enum bound_room bound_room(struct session *session);
