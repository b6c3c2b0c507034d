#include "analyzer/live/watches.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

struct entry {
    struct watch *watch;
    bool is_listed;
};

/* Keyed by real path, so that a file that is named twice counts once. */
static void add_file(struct watches *watches, const char *path) {
    char *real = realpath(path, NULL);
    const char *key = real ? real : path;
    struct entry *entry =
        memory_check(map_put(&watches->by_file, key, strlen(key), sizeof *entry, NULL));
    entry->watch = entry->watch ? entry->watch : watch_begin(path);
    entry->is_listed = true;
    free(real);
}

static bool add_path(struct watches *watches, const char *path, struct error *error) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISDIR(info.st_mode)) {
        add_file(watches, path);
        return true;
    }
    DIR *folder = opendir(path);
    if (!folder)
        return error_set(error, "%s: %s", path, strerror(errno));
    for (const struct dirent *file; (file = readdir(folder));) {
        if (file->d_type == DT_DIR || fnmatch("*.sqlite", file->d_name, FNM_PERIOD) != 0)
            continue;
        char *inside = memory_format("%s/%s", path, file->d_name);
        add_file(watches, inside);
        free(inside);
    }
    closedir(folder);
    return true;
}

static int compare_watches(const void *left, const void *right) {
    const struct watch *a = *(struct watch *const *)left, *b = *(struct watch *const *)right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strverscmp(a->path, b->path);
}

bool watches_refresh(struct watches *watches, struct error *error) {
    bool ok = true;
    for (int i = 0; ok && i < watches->path_count; i++)
        ok = add_path(watches, watches->paths[i], error);
    watches->list.count = 0;
    MAP_EACH (struct entry, entry, &watches->by_file) {
        if (entry->is_listed) {
            entry->is_listed = false;
            watch_refresh(entry->watch);
            ARRAY_PUSH(watches->list, entry->watch);
        } else {
            watch_end(entry->watch);
            map_remove(&watches->by_file, entry);
        }
    }
    ARRAY_SORT(watches->list, compare_watches);
    return ok;
}

bool watches_are_behind(const struct watches *watches) {
    ARRAY_EACH (watch, watches->list)
        if ((*watch)->state == WATCH_READING)
            return true;
    return false;
}

void watches_clear(struct watches *watches) {
    ARRAY_EACH (watch, watches->list)
        watch_end(*watch);
    ARRAY_FREE(watches->list);
    map_clear(&watches->by_file);
}
