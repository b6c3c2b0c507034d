#include "analyzer/input/inputs.h"

#include "analyzer/import/import.h"
#include "analyzer/input/inputs.sql.h"
#include "analyzer/input/scratch_folder.h"
#include "analyzer/system/folder.h"
#include "analyzer/text/text.h"
#include "schema/format.h"
#include "schema/tables.h"
#include "support/file.h"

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
    text_list sessions = {0};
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

/* A file of no known format goes to the session reader if it is named *.sqlite and otherwise to the
 * importers, so that the error suits what the user thought it was. */
static bool add_file(struct inputs *inputs, const char *path, struct error *error) {
    struct stat info;
    if (!is_new(inputs, path))
        return true;
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0 &&
        !session_recognise(path) && (import_recognise(path) || !text_ends_with(path, ".sqlite")))
        return add_trace(inputs, path, error);
    ARRAY_PUSH(inputs->files, memory_copy_text(path));
    return true;
}

static bool is_trace(const char *path) {
    return !text_ends_with(path, ".nsys-rep") && import_recognise(path);
}

/* A damaged one is taken too, so that it is reported and not passed over. */
static bool may_be_session(const char *path) {
    return text_ends_with(path, ".sqlite") && (session_recognise(path) || !is_trace(path));
}

/* Traces count only in a folder with no sessions, since the sessions may have come from them. */
static bool add_folder(struct inputs *inputs, const char *folder, struct error *error) {
    bool (*const wanted[])(const char *) = {may_be_session, is_trace};
    text_list paths = {0};
    if (!folder_list(folder, &paths, error))
        return false;
    bool ok = true, found = false;
    for (size_t pass = 0; pass < COUNT_OF(wanted) && !found; pass++) {
        ARRAY_EACH (path, paths) {
            if (ok && basename(*path)[0] != '.' && wanted[pass](*path)) {
                found = true;
                ok = add_file(inputs, *path, error);
            }
        }
    }
    ARRAY_FREE_WITH_ITEMS(paths);
    if (ok && !found)
        return error_set(error,
                         "%s: no sessions or traces in this folder (a program that never "
                         "calls CUDA leaves none; see warpline doctor)",
                         folder);
    return ok;
}

bool inputs_add(struct inputs *inputs, char *const *paths, int count, struct error *error) {
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = (file_is_folder(paths[i]) ? add_folder : add_file)(inputs, paths[i], error);
    return ok && (inputs->files.count || error_set(error, "%s: holds no session", paths[0]));
}

struct session *inputs_prepare(struct inputs *inputs, struct session *session,
                               const struct filter *filter, struct error *error) {
    if (session_run(session, SQL_HAS_STACKS, NO_VALUES) == 1) {
        format_shadow_table(session, LAYOUT_OF(call_site_row));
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

void inputs_clear(struct inputs *inputs) {
    if (inputs->scratch_folder)
        scratch_folder_release();
    ARRAY_FREE_WITH_ITEMS(inputs->files);
    map_clear(&inputs->seen);
    binary_cache_clear(&inputs->binaries);
    *inputs = (struct inputs){0};
}
