#include "schema/session.h"

#include "schema/format.h"
#include "schema/session.sql.h"
#include "schema/session_state.h"
#include "schema/tables.h"
#include "support/file.h"
#include "support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { HEADER_SIZE = 100, READER_PATIENCE_MS = 5000, WRITER_PATIENCE_MS = 100 };

static const char *const SIDE_FILES[] = {"", "-wal", "-journal", "-shm"};

/* SQLite's file layer that takes no locks. */
static const char WITHOUT_LOCKS[] = "unix-none";

static struct session *session_new(const char *path, struct error *error) {
    struct session *session = calloc(1, sizeof *session);
    if (session && (session->path = strdup(path)))
        return session;
    free(session);
    error_set(error, "%s: %s", path, strerror(ENOMEM));
    return NULL;
}

static void disconnect(struct session *session) {
    MAP_EACH (sqlite3_stmt *, statement, &session->statements)
        sqlite3_finalize(*statement);
    map_clear(&session->statements);
    map_clear(&session->inserts);
    sqlite3_close_v2(session->database);
    session->database = NULL;
}

static void connect_to(struct session *session, const char *path, int flags, const char *layer) {
    disconnect(session);
    /* SQLite gives names such as ":memory:" and "file:a" a meaning of their own. */
    char *plain = sqlite3_mprintf("%s%s", path[0] == '/' ? "" : "./", path);
    session_accept(session, plain ? sqlite3_open_v2(plain, &session->database,
                                                    flags | SQLITE_OPEN_NOMUTEX, layer)
                                  : SQLITE_NOMEM);
    sqlite3_free(plain);
}

static void fail_with_errno(struct session *session) {
    if (!session->failed)
        error_set(&session->failure, "%s: %s", session->path, strerror(errno));
    session->failed = true;
}

static struct session *checked(struct session *session, struct error *error) {
    if (session_check(session, error))
        return session;
    session_close(session);
    return NULL;
}

/* Makes an empty file named after `pattern`, which ends in XXXXXX. */
static void make_scratch(struct session *session, char *pattern) {
    int file = pattern ? mkostemp(pattern, O_CLOEXEC) : -1;
    if (file < 0) {
        fail_with_errno(session);
        sqlite3_free(pattern);
        return;
    }
    close(file);
    session->scratch_path = pattern;
}

static void remove_with_side_files(const char *path, size_t first) {
    for (size_t i = first; i < COUNT_OF(SIDE_FILES); i++) {
        char *name = sqlite3_mprintf("%s%s", path, SIDE_FILES[i]);
        if (name)
            unlink(name);
        sqlite3_free(name);
    }
}

/* Gives the draft its real name. A journal left by a file of that name must not apply to it. */
static void publish(struct session *session) {
    disconnect(session);
    if (session->failed)
        return;
    remove_with_side_files(session->path, 1);
    if (rename(session->scratch_path, session->path) != 0) {
        fail_with_errno(session);
        return;
    }
    sqlite3_free(session->scratch_path);
    session->scratch_path = NULL;
}

/* Other hosts cannot see the shared memory that a write-ahead log relies on. */
static bool is_on_network(const char *path) {
    static const uint32_t MAGICS[] = {
        0x6969 /* NFS */,      0x0BD00BD0 /* Lustre */, 0x47504653 /* GPFS */,
        0xFF534D42 /* CIFS */, 0xFE534D42 /* SMB2 */,   0x517B /* SMB */,
        0x00C36400 /* Ceph */, 0x65735546 /* FUSE */,   0x19830326 /* BeeGFS */,
        0x01021997 /* 9P */,   0x5346414F /* AFS */,    0xAAD7AAEA /* PanFS */,
        0x18031977 /* Weka */, 0x7461636F /* OCFS2 */,  0x01161970 /* GFS2 */,
    };
    struct statfs info;
    if (statfs(path, &info) == 0)
        for (size_t i = 0; i < COUNT_OF(MAGICS); i++)
            if ((uint32_t)info.f_type == MAGICS[i])
                return true;
    return false;
}

/* Connects with locks, or without them where the file system refuses. Returns which. */
static bool connect_as_allowed(struct session *session, int flags) {
    connect_to(session, session->path, flags, NULL);
    if (session->failed)
        return false;
    sqlite3_file *file = NULL;
    int reserved = 0;
    sqlite3_file_control(session->database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    bool locks_work = file->pMethods->xCheckReservedLock(file, &reserved) == SQLITE_OK;
    /* SQLite reports a refused lock as a busy one, so look for a holder. */
    int code = locks_work ? file->pMethods->xLock(file, SQLITE_LOCK_SHARED) : SQLITE_IOERR;
    if (code == SQLITE_OK)
        file->pMethods->xUnlock(file, SQLITE_LOCK_NONE);
    else if (code != SQLITE_BUSY || errno == ENOLCK)
        locks_work = false;
    if (!locks_work)
        connect_to(session, session->path, flags, WITHOUT_LOCKS);
    return locks_work;
}

static void connect_live(struct session *session) {
    /* Where the log cannot be set up, the rollback journal stays. */
    if (connect_as_allowed(session, SQLITE_OPEN_READWRITE) && !is_on_network(session->path)) {
        sqlite3_busy_timeout(session->database, READER_PATIENCE_MS);
        sqlite3_exec(session->database, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    }
    session_script(session, SQL_PREPARE_WRITER);
    if (!session->failed)
        sqlite3_busy_timeout(session->database, WRITER_PATIENCE_MS);
    session_script(session, "BEGIN");
}

static void go_live(struct session *session) {
    session_script(session, SQL_MARK_UNCLEAN);
    session_script(session, "COMMIT");
    publish(session);
    if (!session->failed)
        connect_live(session);
}

/* SQLite tries again read-only, and reports only why that failed. */
static void create_draft(struct session *session) {
    if (mknod(session->scratch_path, S_IFREG | 0644, 0) != 0 && (errno == EROFS || errno == EACCES))
        fail_with_errno(session);
    else
        connect_to(session, session->scratch_path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                   WITHOUT_LOCKS);
}

struct session *session_create(const char *path, enum session_use use, const char *session_id,
                               const char *source, struct error *error) {
    struct session *session = session_new(path, error);
    if (!session)
        return NULL;
    uint32_t salt = 0;
    sqlite3_randomness(sizeof salt, &salt);
    session->scratch_path = sqlite3_mprintf("%s.%08x.draft", path, salt);
    if (session_accept(session, session->scratch_path ? SQLITE_OK : SQLITE_NOMEM))
        create_draft(session);
    char stamp[64];
    snprintf(stamp, sizeof stamp, "BEGIN; PRAGMA application_id = %d", SESSION_APPLICATION_ID);
    session_script(session, SQL_PREPARE_FILE);
    session_script(session, stamp);
    format_upgrade(session);
    STORE_ROW(session, session_row, .session_id = session_id, .source = source);
    if (use == SESSION_LIVE)
        go_live(session);
    return checked(session, error);
}

struct session *session_scratch(const char *subject, struct error *error) {
    struct session *session = session_new(subject, error);
    if (!session)
        return NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    session_accept(session, sqlite3_open_v2("", &session->database, flags, NULL));
    session_script(session, "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; BEGIN");
    return checked(session, error);
}

static uint32_t big_endian(const unsigned char *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Reads through SQLite, because closing a descriptor of our own would drop this process's locks. */
static int read_header(const char *path, unsigned char *header) {
    struct session probe = {.path = (char *)path};
    connect_to(&probe, path, SQLITE_OPEN_READONLY, NULL);
    sqlite3_file *file = NULL;
    int code = SQLITE_CANTOPEN;
    if (!probe.failed &&
        sqlite3_file_control(probe.database, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK)
        code = file->pMethods->xRead(file, header, HEADER_SIZE, 0);
    disconnect(&probe);
    return code;
}

/* Says what is wrong with a file that is no session of any format. */
static bool identify(const char *path, struct error *error) {
    static const char MAGIC[] = "SQLite format 3";
    struct stat info;
    if (stat(path, &info) != 0 || access(path, R_OK) != 0)
        return error_set(error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(info.st_mode))
        return error_set(error, "%s: not a regular file", path);
    if (info.st_size == 0)
        return error_set(error, "%s: the file is empty", path);
    unsigned char header[HEADER_SIZE] = {0};
    int code = read_header(path, header);
    if (code != SQLITE_OK && code != SQLITE_IOERR_SHORT_READ)
        return error_set(error, "%s: %s", path, sqlite3_errstr(code));
    if (memcmp(header, MAGIC, sizeof MAGIC) != 0)
        return error_set(error, "%s: not a warpline session (not a SQLite file)", path);
    if (code != SQLITE_OK)
        return error_set(error, "%s: the file is damaged (cut off in its header)", path);
    if (big_endian(header + 68) != SESSION_APPLICATION_ID)
        return error_set(error, "%s: not a warpline session (another program's SQLite file)", path);
    return true;
}

bool session_recognise(const char *path) {
    struct error ignored;
    return identify(path, &ignored);
}

/* A killed writer leaves a journal, and applying it takes write access: so apply it to a copy. */
static void connect_to_copy(struct session *session) {
    disconnect(session);
    session->failed = false;
    make_scratch(session, sqlite3_mprintf("%s/warpline-XXXXXX", file_temporary_folder()));
    for (size_t i = 0; i < COUNT_OF(SIDE_FILES) - 1 && !session->failed; i++) {
        char *from = sqlite3_mprintf("%s%s", session->path, SIDE_FILES[i]);
        char *to = sqlite3_mprintf("%s%s", session->scratch_path, SIDE_FILES[i]);
        if (!from || !to || (!file_copy(from, to) && (i == 0 || errno != ENOENT)))
            fail_with_errno(session);
        sqlite3_free(from);
        sqlite3_free(to);
    }
    if (!session->failed)
        connect_to(session, session->scratch_path, SQLITE_OPEN_READWRITE, NULL);
}

/* The format is read here, and not from the header: the last change to it may be in a journal. */
static void begin(struct session *session) {
    if (!session->failed)
        sqlite3_busy_timeout(session->database, READER_PATIENCE_MS);
    session_script(session, session->is_editing ? "BEGIN IMMEDIATE" : "BEGIN");
    int64_t format = session_run(session, "PRAGMA user_version", NO_VALUES);
    session->format = (int)MAX(format, 0);
}

static void check_format(struct session *session) {
    if (session->failed)
        return;
    if (session->format > format_newest()) {
        error_set(&session->failure,
                  "%s: session format %d is newer than this warpline reads (%d); upgrade it",
                  session->path, session->format, format_newest());
        session->failed = true;
        return;
    }
    int64_t rows = session_run(session, SQL_COUNT_SESSIONS, NO_VALUES);
    if (session->failed ? sqlite3_errcode(session->database) == SQLITE_ERROR
                        : rows != 1 || !session->format) {
        session->failed = false;
        session_fail(session, "the file is damaged (it describes no session)");
    }
}

static struct session *open_existing(const char *path, bool is_editing, struct error *error) {
    struct session *session = identify(path, error) ? session_new(path, error) : NULL;
    if (!session)
        return NULL;
    session->is_editing = is_editing;
    connect_as_allowed(session, is_editing ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    begin(session);
    int code = session->failed ? sqlite3_errcode(session->database) : SQLITE_OK;
    if (!is_editing &&
        (code == SQLITE_READONLY || code == SQLITE_CANTOPEN || code == SQLITE_IOERR)) {
        connect_to_copy(session);
        begin(session);
    }
    check_format(session);
    return checked(session, error);
}

struct session *session_open(const char *path, struct error *error) {
    struct session *session = open_existing(path, false, error);
    if (!session)
        return NULL;
    format_show_newest(session);
    return checked(session, error);
}

static bool has_write_ahead_log(struct session *session) {
    sqlite3_stmt *row = session_query(session, "PRAGMA journal_mode", NO_VALUES);
    bool has_log = session_step(session, row) && strcmp(column_text(row, 0), "wal") == 0;
    sqlite3_reset(row);
    return has_log;
}

/* A write-ahead log can be given up only by the one connection that has the file open. */
static bool give_up_log(struct session *session) {
    session_script(session, "COMMIT");
    sqlite3_busy_timeout(session->database, WRITER_PATIENCE_MS);
    sqlite3_exec(session->database, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    begin(session);
    check_format(session);
    return !has_write_ahead_log(session);
}

/* An older recorder fills columns by position, so an upgrade would lose the rest of its run. */
static bool recorder_may_write(struct session *session) {
    sqlite3_stmt *row = session_query(session, SQL_UNFINISHED_RECORDER, NO_VALUES);
    if (!session_step(session, row))
        return false;
    bool may_live =
        process_state_of(column_text(row, 0), column_integer(row, 1)) == PROCESS_MAY_LIVE;
    sqlite3_reset(row);
    return has_write_ahead_log(session) && !is_on_network(session->path) ? !give_up_log(session)
                                                                         : may_live;
}

struct session *session_edit(const char *path, struct error *error) {
    struct session *session = open_existing(path, true, error);
    if (!session)
        return NULL;
    if (session->format < format_newest() && recorder_may_write(session))
        format_show_newest(session);
    else
        format_upgrade(session);
    return checked(session, error);
}

bool session_commit(struct session *session, struct error *error) {
    if (!session->failed) {
        int code = sqlite3_exec(session->database, "COMMIT", NULL, NULL, NULL);
        if (code != SQLITE_BUSY && session_accept(session, code))
            session_script(session, "BEGIN");
    }
    return session_check(session, error);
}

void session_roll_back(struct session *session) {
    sqlite3_exec(session->database, "ROLLBACK", NULL, NULL, NULL);
    map_clear(&session->names);
    map_clear(&session->activities);
    session->failed = false;
    session_script(session, "BEGIN");
}

void session_reopen(struct session *session) {
    session_roll_back(session);
    session->failed = false;
    connect_live(session);
}

bool session_has_locks(const struct session *session) {
    sqlite3_vfs *layer = NULL;
    sqlite3_file_control(session->database, "main", SQLITE_FCNTL_VFS_POINTER, &layer);
    return layer && strcmp(layer->zName, WITHOUT_LOCKS) != 0;
}

void session_limit_journal(struct session *session, int64_t size_bytes) {
    enum { PAGE_BYTES = 4096 };
    char pragmas[128];
    snprintf(pragmas, sizeof pragmas,
             "PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d",
             (int)(size_bytes / PAGE_BYTES), (int)(size_bytes + size_bytes / 2));
    session_script(session, pragmas);
}

bool session_shrink_journal(struct session *session, int64_t size_bytes) {
    struct stat log;
    if (stat(sqlite3_filename_wal(sqlite3_db_filename(session->database, "main")), &log) != 0 ||
        log.st_size <= size_bytes)
        return true;
    session_script(session, "COMMIT");
    int code =
        sqlite3_wal_checkpoint_v2(session->database, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    session_script(session, "BEGIN");
    return code == SQLITE_OK;
}

bool session_finish(struct session *session, struct error *error) {
    MAP_EACH (sqlite3_stmt *, statement, &session->statements)
        sqlite3_reset(*statement);
    if (!session->failed)
        sqlite3_busy_timeout(session->database, READER_PATIENCE_MS);
    session_script(session, "COMMIT");
    if (session->scratch_path) {
        publish(session);
    } else if (!session->failed) {
        sqlite3_busy_timeout(session->database, WRITER_PATIENCE_MS);
        sqlite3_exec(session->database, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    }
    bool ok = session_check(session, error);
    session_close(session);
    return ok;
}

void session_close(struct session *session) {
    if (!session)
        return;
    disconnect(session);
    if (session->scratch_path)
        remove_with_side_files(session->scratch_path, 0);
    map_clear(&session->names);
    map_clear(&session->activities);
    sqlite3_free(session->scratch_path);
    free(session->path);
    free(session);
}

const char *session_path(const struct session *session) {
    return session->path;
}

sqlite3 *session_database(const struct session *session) {
    return session->database;
}
