#include "analyzer/import/nsys/nsys_export.h"

#include "analyzer/import/nsys/nsys_export.sql.h"
#include "support/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

/* An immutable file needs no lock, and gets no side files. One with a log must be read with it. */
static char *read_only_uri(const char *path) {
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file://" : "file:./");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        sqlite3_str_appendf(uri, isalnum(*c) || *c == '/' ? "%c" : "%%%02x", *c);
    char *log = memory_format("%s-wal", path);
    sqlite3_str_appendall(uri, access(log, F_OK) == 0 ? "?mode=ro" : "?mode=ro&immutable=1");
    free(log);
    return memory_check(sqlite3_str_finish(uri));
}

/* It works outside a transaction, so that a rollback after damage leaves the views in place. */
struct session *nsys_export_open(const char *path, struct error *error) {
    struct session *export = session_scratch(path, error);
    if (!export)
        return NULL;
    char *uri = read_only_uri(path);
    session_script(export, "COMMIT");
    session_script(export, SQL_PREPARE_NSYS);
    session_run(export, SQL_ATTACH_NSYS, VALUES(value_text(uri)));
    sqlite3_free(uri);
    if (session_run(export, SQL_COUNT_NSYS_TABLES, NO_VALUES) > 0)
        return export;
    if (session_check(export, error))
        error_set(error,
                  "%s: a SQLite file, but neither a session nor an Nsight Systems export "
                  "(it has no StringIds table)",
                  path);
    session_close(export);
    return NULL;
}

bool nsys_export_make_views(struct session *export, struct error *error) {
    sqlite3_stmt *plan = session_query(export, SQL_PLAN_NSYS_VIEWS, NO_VALUES);
    if (!session_step(export, plan))
        return session_check(export, error);
    if (column_text(plan, 1))
        return error_set(error, "%s: the export lacks the column %s", session_path(export),
                         column_text(plan, 1));
    char *statements = memory_copy_text(column_text(plan, 0));
    sqlite3_reset(plan);
    session_script(export, statements ? statements : "");
    free(statements);
    return session_check(export, error);
}
