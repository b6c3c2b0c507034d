#include "analyzer/analysis/inputs.h"

#include "analyzer/analysis/inputs.sql.h"
#include "analyzer/analysis/scratch_folder.h"
#include "analyzer/import/import.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct file_identity {
    uint64_t device, inode;
};

static bool identify(const char *path, struct file_identity *identity) {
    struct stat info;
    bool exists = stat(path, &info) == 0;
    *identity =
        exists ? (struct file_identity){info.st_dev, info.st_ino} : (struct file_identity){0};
    return exists;
}

static bool is_new(struct inputs *inputs, const char *path) {
    struct file_identity identity;
    bool added = true;
    if (identify(path, &identity))
        memory_check(map_put(&inputs->seen, &identity, sizeof identity, 0, &added));
    return added;
}

bool inputs_hold(const struct inputs *inputs, const char *path) {
    struct file_identity identity;
    return identify(path, &identity) && map_get(&inputs->seen, &identity, sizeof identity);
}

static bool add_trace(struct inputs *inputs, const char *path, struct error *error) {
    if (!inputs->scratch_folder && !(inputs->scratch_folder = scratch_folder_acquire(error)))
        return false;
    inputs->has_traces = true;
    import_paths sessions = {0};
    bool ok = import_file(path, inputs->scratch_folder, &sessions, error);
    ARRAY_EACH (session, sessions) {
        if (is_new(inputs, *session))
            ARRAY_PUSH(inputs->files, *session);
        else
            free(*session);
    }
    ARRAY_FREE(sessions);
    return ok;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Whoever the file claims to be for words the error: the session reader or the importers. */
static bool add_file(struct inputs *inputs, const char *path, struct error *error) {
    struct stat info;
    if (!is_new(inputs, path))
        return true;
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0 &&
        !session_recognise(path) && (import_recognise(path) || !ends_with(path, ".sqlite")))
        return add_trace(inputs, path, error);
    ARRAY_PUSH(inputs->files, memory_copy_text(path));
    return true;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

static bool is_trace(const char *path) {
    struct stat info;
    return !ends_with(path, ".nsys-rep") && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           import_recognise(path);
}

/* A damaged one is taken too, so that it is reported and not passed over. */
static bool may_be_session(const char *path) {
    return ends_with(path, ".sqlite") && (session_recognise(path) || !is_trace(path));
}

/* Traces count only in a folder with no sessions, since the sessions may have come from them. */
static bool add_folder(struct inputs *inputs, const char *folder, struct error *error) {
    bool (*const wanted[])(const char *) = {may_be_session, is_trace};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_set(error, "%s: %s", folder, strerror(errno));
    bool ok = true, found = false;
    for (size_t pass = 0; pass < COUNT_OF(wanted) && !found; pass++) {
        for (int i = 0; ok && i < count; i++) {
            char *path = memory_format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/",
                                       entries[i]->d_name);
            if (wanted[pass](path)) {
                found = true;
                ok = add_file(inputs, path, error);
            }
            free(path);
        }
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    if (ok && !found)
        return error_set(error,
                         "%s: no sessions or traces in this folder (a program that never "
                         "calls CUDA leaves none; see warpline doctor)",
                         folder);
    return ok;
}

bool inputs_add(struct inputs *inputs, char *const *paths, int count, struct error *error) {
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        struct stat info;
        bool is_folder = stat(paths[i], &info) == 0 && S_ISDIR(info.st_mode);
        ok = (is_folder ? add_folder : add_file)(inputs, paths[i], error);
    }
    return ok && (inputs->files.count || error_set(error, "%s: holds no session", paths[0]));
}

struct session *inputs_prepare(struct inputs *inputs, struct session *session,
                               const struct filter *filter, struct error *error) {
    if (session_run(session, SQL_HAS_STACKS, NO_VALUES) == 1) {
        session_script(session, SQL_SHADOW_CALL_SITES);
        call_sites_store(session, &inputs->binaries);
    }
    filter_apply(filter, session);
    if (session_check(session, error))
        return session;
    session_close(session);
    return NULL;
}

struct session *inputs_open(struct inputs *inputs, size_t index, const struct filter *filter,
                            struct error *error) {
    struct session *session = session_open(inputs->files.items[index], error);
    return session ? inputs_prepare(inputs, session, filter, error) : NULL;
}

struct analysis *inputs_analyze(struct inputs *inputs, size_t index, const struct filter *filter,
                                struct error *error) {
    struct session *session = inputs_open(inputs, index, filter, error);
    return session ? analysis_open(session, filter, error) : NULL;
}

bool inputs_visit(struct inputs *inputs, const struct filter *filter,
                  void (*visit)(struct analysis *analysis, void *context), void *context,
                  struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < inputs->files.count; i++) {
        struct analysis *analysis = inputs_analyze(inputs, i, filter, error);
        if (analysis)
            visit(analysis, context);
        ok = analysis && analysis_check(analysis, error);
        analysis_close(analysis);
    }
    return ok;
}

void inputs_clear(struct inputs *inputs) {
    if (inputs->scratch_folder)
        scratch_folder_release();
    ARRAY_EACH (file, inputs->files)
        free(*file);
    ARRAY_FREE(inputs->files);
    map_clear(&inputs->seen);
    binary_cache_clear(&inputs->binaries);
    *inputs = (struct inputs){0};
}
