/* Runs SQL on an open session, and converts values to and from it. One thread at a time.
 *
 * A session remembers its first failure, and does nothing from then on. So callers run as many
 * statements as they like, and then ask `session_check` or `session_commit` once. */
#pragma once

#include "support/error.h"
#include "support/macros.h"

#include <sqlite3.h>
#include <stddef.h>

struct session;

bool session_check(const struct session *session, struct error *error);

/* Fails the session for a cause that its user found, such as a row that makes no sense. */
void session_fail(struct session *session, const char *cause);

/* A statement's parameter. Text and bytes must last until its last step. */
struct value {
    int type; /* SQLITE_INTEGER and so on */
    union {
        int64_t integer;
        double real;
        const void *bytes;
    };
    size_t size;
};

/* UNKNOWN, an id of 0, NAN and a NULL pointer each become NULL. */
static inline struct value value_integer(int64_t integer) {
    return (struct value){integer == UNKNOWN ? SQLITE_NULL : SQLITE_INTEGER, {integer}, 0};
}
static inline struct value value_id(int64_t id) {
    return value_integer(id ? id : UNKNOWN);
}
static inline struct value value_real(double real) {
    return (struct value){.type = SQLITE_FLOAT, .real = real};
}
static inline struct value value_text(const char *text) {
    return (struct value){.type = SQLITE_TEXT, .bytes = text};
}
static inline struct value value_blob(const void *bytes, size_t size) {
    return (struct value){.type = SQLITE_BLOB, .bytes = bytes, .size = size};
}

/* The last two arguments of the functions below. */
#define VALUES(...)                                                                                \
    (const struct value[]){__VA_ARGS__},                                                           \
        sizeof((const struct value[]){__VA_ARGS__}) / sizeof(struct value)
#define NO_VALUES NULL, 0

/* Starts one statement, prepared once for each text, for `session_step`. The session owns it, and
 * starting the same text again restarts it. NULL after a failure. */
sqlite3_stmt *session_query(struct session *session, const char *sql, const struct value *values,
                            size_t count);

/* Whether there is another row. To stop early, call `sqlite3_reset`. */
bool session_step(struct session *session, sqlite3_stmt *statement);

/* Runs one statement to its end. Returns the first column of its first row, or UNKNOWN. */
int64_t session_run(struct session *session, const char *sql, const struct value *values,
                    size_t count);

/* Runs any number of statements, with no parameters. */
void session_script(struct session *session, const char *sql);

/* For a statement that no session owns. Returns SQLite's code. */
int value_bind(sqlite3_stmt *statement, int index, const struct value *value);

/* NULL reads as UNKNOWN, NAN and NULL. Text lasts until the next step. */
int64_t column_integer(sqlite3_stmt *statement, int column);
double column_real(sqlite3_stmt *statement, int column);
const char *column_text(sqlite3_stmt *statement, int column);
