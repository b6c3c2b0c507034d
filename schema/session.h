/* Creates, opens, commits and closes session files. One thread at a time. */
#pragma once

#include "schema/statement.h"

enum { SESSION_APPLICATION_ID = 0x5752504C /* "WRPL" */ };

enum session_use {
    SESSION_LIVE, /* Appears at once; each commit can be read and survives a kill. */
    SESSION_BULK, /* Appears whole at `session_finish`, replacing any file of that name. */
};

/* A new session, inside a transaction, whose `session` row has only these two fields. */
struct session *session_create(const char *path, enum session_use use, const char *session_id,
                               const char *source, struct error *error);

/* Opens for reading, which needs no write access. Until it is closed it shows one moment of a live
 * session. An older format is shown as the newest, and the file is not changed. Refuses, by cause,
 * a missing, empty, foreign, cut-off or newer file. */
struct session *session_open(const char *path, struct error *error);

/* Opens for change, inside a transaction, which also upgrades an older format. A file that an older
 * recorder may still be writing is not upgraded, and takes only rows that its format can hold. */
struct session *session_edit(const char *path, struct error *error);

/* An empty database in a file that has no name and vanishes with it, inside a transaction. It can
 * attach others by URI. Its failures are put down to `subject`. */
struct session *session_scratch(const char *subject, struct error *error);

/* Whether the file's header says that it is a session, of any format. */
bool session_recognise(const char *path);

/* Commits and begins again. While a reader's lock holds it off, the changes stay for the next. */
bool session_commit(struct session *session, struct error *error);

/* Forgets the failure and all that was not committed, and begins again. */
void session_roll_back(struct session *session);

/* The same for a live session whose descriptors have been closed: opens its file again. */
void session_reopen(struct session *session);

/* Without locks, a reader can damage a live session. */
bool session_has_locks(const struct session *session);

/* Has the write-ahead log applied to the file, and cut back, whenever it reaches this size. */
void session_limit_journal(struct session *session, int64_t size_bytes);

/* Between commits: empties a log of over this size. False if a reader prevents that. */
bool session_shrink_journal(struct session *session, int64_t size_bytes);

/* Commits, leaves one self-contained file if no reader prevents it, and closes. */
bool session_finish(struct session *session, struct error *error);

/* Closes, dropping what was not committed: all of a bulk session. Accepts NULL. */
void session_close(struct session *session);

const char *session_path(const struct session *session);
sqlite3 *session_database(const struct session *session);
