#include "schema/statement.h"

#include "schema/session.sql.h"
#include "schema/session_state.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { ROWS_PER_INSERT = 32 };

/* A failed commit leaves its errno only with the journal or the file. */
static int system_cause(sqlite3 *database) {
    static const int FILES[] = {SQLITE_FCNTL_JOURNAL_POINTER, SQLITE_FCNTL_FILE_POINTER};
    int cause = sqlite3_system_errno(database);
    for (size_t i = 0; !cause && i < COUNT_OF(FILES); i++) {
        sqlite3_file *file = NULL;
        sqlite3_file_control(database, "main", FILES[i], &file);
        if (file && file->pMethods && file->pMethods->xFileControl)
            file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &cause);
    }
    return cause;
}

bool session_accept(struct session *session, int code) {
    if (session->failed || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return !session->failed;
    session->failed = true;
    int primary = code & 0xFF;
    int cause = session->database ? system_cause(session->database) : 0;
    bool own_message = session->database && (sqlite3_errcode(session->database) & 0xFF) == primary;
    const char *message = own_message ? sqlite3_errmsg(session->database) : sqlite3_errstr(code);
    if (primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB)
        error_set(&session->failure, "the file is damaged (%s)", message);
    else if (primary == SQLITE_FULL)
        error_set(&session->failure, "%s", strerror(ENOSPC));
    else if ((primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN) && cause)
        error_set(&session->failure, "%s (%s)", strerror(cause), message);
    else
        error_set(&session->failure, "%s", message);
    return error_prefix(&session->failure, "%s", session->path);
}

void session_fail(struct session *session, const char *cause) {
    if (!session->failed)
        error_set(&session->failure, "%s: %s", session->path, cause);
    session->failed = true;
}

bool session_check(const struct session *session, struct error *error) {
    if (session->failed)
        *error = session->failure;
    return !session->failed;
}

int value_bind(sqlite3_stmt *statement, int index, const struct value *value) {
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, value->bytes, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

/* The place of the statement known by `key`, which holds NULL until it is prepared. */
static sqlite3_stmt **cached(struct session *session, const void *key, size_t key_size) {
    if (session->failed)
        return NULL;
    sqlite3_stmt **place = map_put(&session->statements, key, key_size, sizeof *place, NULL);
    return session_accept(session, place ? SQLITE_OK : SQLITE_NOMEM) ? place : NULL;
}

static void prepare(struct session *session, const char *sql, sqlite3_stmt **place) {
    session_accept(session, sql ? sqlite3_prepare_v3(session->database, sql, -1,
                                                     SQLITE_PREPARE_PERSISTENT, place, NULL)
                                : SQLITE_NOMEM);
}

static sqlite3_stmt *start(struct session *session, sqlite3_stmt **place,
                           const struct value *values, size_t count) {
    if (!place || !*place)
        return NULL;
    sqlite3_reset(*place);
    for (size_t i = 0; i < count; i++) {
        int code = value_bind(*place, (int)i + 1, &values[i]);
        if (code != SQLITE_OK && !session_accept(session, code))
            return NULL;
    }
    return *place;
}

sqlite3_stmt *session_query(struct session *session, const char *sql, const struct value *values,
                            size_t count) {
    sqlite3_stmt **place = cached(session, sql, strlen(sql));
    if (place && !*place)
        prepare(session, sql, place);
    return start(session, place, values, count);
}

bool session_step(struct session *session, sqlite3_stmt *statement) {
    if (!statement || session->failed)
        return false;
    int code = sqlite3_step(statement);
    if (code == SQLITE_ROW)
        return true;
    session_accept(session, code);
    sqlite3_reset(statement);
    return false;
}

int64_t session_run(struct session *session, const char *sql, const struct value *values,
                    size_t count) {
    sqlite3_stmt *statement = session_query(session, sql, values, count);
    if (!session_step(session, statement))
        return UNKNOWN;
    int64_t first = column_integer(statement, 0);
    while (session_step(session, statement))
        ;
    return first;
}

void session_script(struct session *session, const char *sql) {
    if (!session->failed)
        session_accept(session, sqlite3_exec(session->database, sql, NULL, NULL, NULL));
}

sqlite3_stmt *session_prepare_built(struct session *session, sqlite3_str *sql) {
    char *text = sqlite3_str_finish(sql);
    sqlite3_stmt *statement = session_accept(session, text ? SQLITE_OK : SQLITE_NOMEM)
                                  ? session_query(session, text, NO_VALUES)
                                  : NULL;
    sqlite3_free(text);
    return statement;
}

void session_script_built(struct session *session, sqlite3_str *sql) {
    session_accept(session, sqlite3_str_errcode(sql));
    char *text = sqlite3_str_finish(sql);
    if (text)
        session_script(session, text);
    sqlite3_free(text);
}

static void prepare_insert(struct session *session, const char *table, size_t columns, size_t rows,
                           sqlite3_stmt **place) {
    sqlite3_str *text = sqlite3_str_new(NULL);
    /* Where a statement of many rows could abort halfway, SQLite would journal each page first. */
    sqlite3_str_appendf(text, "INSERT OR %s INTO %s\"%w\"", rows > 1 ? "FAIL" : "REPLACE",
                        session->is_editing ? "main." : "", table);
    sqlite3_stmt *column = session_query(
        session, SQL_FIRST_COLUMNS, VALUES(value_text(table), value_integer((int64_t)columns)));
    for (char before = '('; session_step(session, column); before = ',')
        sqlite3_str_appendf(text, "%c\"%w\"", before, column_text(column, 0));
    sqlite3_str_appendall(text, ") VALUES");
    for (size_t i = 0; i < rows * columns; i++)
        sqlite3_str_appendall(text, i % columns ? ",?" : i ? "),(?" : "(?");
    sqlite3_str_appendall(text, ")");
    char *sql = sqlite3_str_finish(text);
    prepare(session, sql, place);
    sqlite3_free(sql);
}

static void insert(struct session *session, const char *table, const struct value *values,
                   size_t columns, size_t rows) {
    /* No SQL text holds a NUL, so these keys are distinct from the others. */
    char key[64] = {0, (char)rows};
    size_t length = strnlen(table, sizeof key - 2);
    memcpy(key + 2, table, length);
    sqlite3_stmt **place = cached(session, key, length + 2);
    if (place && !*place)
        prepare_insert(session, table, columns, rows, place);
    session_step(session, start(session, place, values, columns * rows));
}

int64_t session_insert(struct session *session, const char *table, const struct value *values,
                       size_t count) {
    insert(session, table, values, count, 1);
    return session->failed ? 0 : sqlite3_last_insert_rowid(session->database);
}

void session_insert_many(struct session *session, const char *table, const struct value *values,
                         size_t columns, size_t count) {
    for (size_t done = 0, rows = 0; done < count; done += rows) {
        rows = count - done >= ROWS_PER_INSERT ? ROWS_PER_INSERT : 1;
        insert(session, table, values + done * columns, columns, rows);
    }
}

int64_t column_integer(sqlite3_stmt *statement, int column) {
    sqlite3_value *value = sqlite3_column_value(statement, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(value);
}

double column_real(sqlite3_stmt *statement, int column) {
    sqlite3_value *value = sqlite3_column_value(statement, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
}

const char *column_text(sqlite3_stmt *statement, int column) {
    return (const char *)sqlite3_column_text(statement, column);
}
