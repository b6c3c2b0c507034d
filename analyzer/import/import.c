#include "analyzer/import/import.h"

#include "analyzer/import/formats.h"
#include "analyzer/import/import.sql.h"
#include "analyzer/import/read/progress.h"
#include "analyzer/import/write/kernel_match.h"
#include "analyzer/import/write/writer.h"
#include "analyzer/system/folder.h"
#include "analyzer/text/terminal.h"
#include "support/file.h"
#include "support/hash.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_STEM_BYTES = 100, MOST_PROCESSES_WITHOUT_INDEX = 8 };

static void warn(const char *path, const struct stage *stage) {
    progress_end();
    ARRAY_EACH (warning, stage->warnings)
        terminal_message("%s: warning: %s", path, *warning);
}

static bool is_extension(const char *dot) {
    static const char *const EXTENSIONS[] = {".gz", ".json", ".trace", ".pt", ".sqlite", ".csv"};
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++)
        if (strcasecmp(dot, EXTENSIONS[i]) == 0)
            return true;
    return false;
}

/* The input's name, the pid, and a hash of the content and the process. */
static char *make_session_id(const char *path, struct stage *stage, int64_t process) {
    char stem[MOST_STEM_BYTES + 1] = "";
    const char *name = basename(path);
    strncat(stem, name + strspn(name, ".-"), MOST_STEM_BYTES);
    for (char *dot; (dot = strrchr(stem, '.')) && is_extension(dot);)
        *dot = '\0';
    for (char *c = stem; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-' && *c != '.')
            *c = '_';
    unsigned long long hash = hash_bytes(stage->fingerprint, &process, sizeof process) >> 16;
    int64_t pid = stage_process(stage, process)->pid;
    return pid == UNKNOWN ? memory_format("%s-%012llx", stem, hash)
                          : memory_format("%s-%lld-%012llx", stem, (long long)pid, hash);
}

static bool check_stage(const struct stage *stage, struct error *error) {
    return session_check(stage->store, error) ||
           error_set(error, "%s (in a temporary file; TMPDIR says where)", error->message);
}

static bool write_session(struct writer *writer, const char *file, const char *id,
                          struct error *error) {
    const char *source = stage_process(writer->stage, writer->process)->source;
    writer->session =
        session_create(file, SESSION_BULK, id, source ? source : writer->stage->source, error);
    if (!writer->session)
        return false;
    writer_fill(writer);
    writer_clear(writer);
    ARRAY_EACH (warning, writer->stage->warnings)
        store_note(writer->session, "import", "%s", *warning);
    if (check_stage(writer->stage, error))
        return session_finish(writer->session, error);
    session_close(writer->session);
    return false;
}

static bool is_sound(const char *file, struct error *error) {
    struct session *session = session_open(file, error);
    session_close(session);
    return session != NULL;
}

static bool write_sessions(const char *path, struct stage *stage, const char *folder,
                           text_list *sessions, struct error *error) {
    ARRAY(int64_t) processes = {0};
    sqlite3_stmt *row = session_query(stage->store, SQL_LIST_IMPORTED_PROCESSES, NO_VALUES);
    while (session_step(stage->store, row))
        ARRAY_PUSH(processes, column_integer(row, 0));
    if (processes.count > MOST_PROCESSES_WITHOUT_INDEX)
        session_script(stage->store, SQL_INDEX_BY_PROCESS);
    text_list written = {0};
    bool ok = check_stage(stage, error) &&
              (file_make_folders(folder) || error_set(error, "%s: %s", folder, strerror(errno)));
    for (size_t i = 0; ok && i < processes.count; i++) {
        struct writer writer = {stage, .process = processes.items[i]};
        char *id = make_session_id(path, stage, writer.process);
        char *name = memory_format("%s.sqlite", id), *file = folder_path(folder, name);
        if (access(file, F_OK) == 0)
            ok = is_sound(file, error);
        else if ((ok = write_session(&writer, file, id, error)))
            ARRAY_PUSH(written, file);
        ARRAY_PUSH(*sessions, file);
        free(name);
        free(id);
    }
    if (ok)
        warn(path, stage);
    for (size_t i = 0; !ok && i < written.count; i++)
        unlink(written.items[i]);
    ARRAY_FREE(written);
    ARRAY_FREE(processes);
    return ok;
}

bool import_file(const char *path, const char *folder, text_list *sessions, struct error *error) {
    size_t earlier = sessions->count;
    struct stage *stage = formats_read(path, error);
    bool ok = stage && write_sessions(path, stage, folder, sessions, error);
    while (!ok && sessions->count > earlier)
        free(sessions->items[--sessions->count]);
    progress_end();
    stage_free(stage);
    return ok;
}

/* The note that says where counters came from also keeps them from being added twice. */
static bool add_counters(const char *path, struct writer *writer, struct error *error) {
    struct stage *stage = writer->stage;
    if (session_run(stage->store, SQL_COUNT_STAGED_LAUNCHES, NO_VALUES) <= 0)
        return check_stage(stage, error) &&
               error_set(error, "%s: the file has no hardware counters to add", path);
    char *mark = memory_format("(content %016llx)", (unsigned long long)stage->fingerprint);
    if (session_run(writer->session, SQL_HAS_IMPORT_NOTE, VALUES(value_text(mark))) == 1) {
        ARRAY_PUSH(stage->warnings, memory_copy_text("The session has these counters already."));
    } else {
        writer_copy_counters(writer);
        kernel_match_warn(writer->match, stage);
        store_note(writer->session, "import", "Hardware counters were added from %s %s.",
                   basename(path), mark);
    }
    free(mark);
    return check_stage(stage, error);
}

bool import_counters(const char *path, const char *session_file, struct error *error) {
    struct writer writer = {formats_read(path, error), .process = ANY_PROCESS};
    writer.session = writer.stage ? session_edit(session_file, error) : NULL;
    writer.match = writer.session ? kernel_match_new(writer.session) : NULL;
    bool ok = writer.session && add_counters(path, &writer, error);
    if (ok)
        ok = session_finish(writer.session, error);
    else
        session_close(writer.session);
    if (ok)
        warn(path, writer.stage);
    progress_end();
    kernel_match_free(writer.match);
    writer_clear(&writer);
    stage_free(writer.stage);
    return ok;
}
