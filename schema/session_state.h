/* The inside of a session, shared by the files of this folder only. */
#pragma once

#include "schema/session.h"
#include "support/map.h"

struct session {
    sqlite3 *database;
    char *path;
    char *scratch_path; /* The file that is really open, if that is a draft or a private copy. */
    bool failed;
    struct error failure;
    struct map statements; /* SQL -> sqlite3_stmt * */
    struct map names;      /* text -> id */
    struct map activities; /* row -> id */
};

/* Remembers the failure if `code` is one. Returns whether the session is still sound. */
bool session_accept(struct session *session, int code);
