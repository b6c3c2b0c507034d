/* Keeps the session, with its journal, within --max-size, by deciding when to fold. On the writer.
 *
 * Without that option it does nothing, and there is always room. */
#pragma once

#include "schema/session.h"

/* Each time that the file is opened. */
void size_limit_start(struct session *session);

/* Between commits: makes some room if it is needed. True if it changed something, which must be
 * committed before the next call. */
bool size_limit_make_room(struct session *session);
void size_limit_after_commit(bool succeeded);

enum session_room {
    ROOM_FOR_ROWS,
    ROOM_FOR_COUNTS,  /* What cannot be folded fills the file. */
    ROOM_FOR_NOTHING, /* A reader keeps the journal from being emptied. */
};

/* Between commits. */
enum session_room size_limit_room(struct session *session);
