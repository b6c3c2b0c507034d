#include "analyzer/run/recorder.h"

#include "support/file.h"
#include "support/hash.h"
#include "support/macros.h"
#include "support/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEPARATORS " :"

char *recorder_find(struct error *error) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        error_set(error, "/proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    char *place = memory_format("%.*s../lib/" RECORDER_FILE, (int)(basename(self) - self), self);
    char *path = realpath(place, NULL);
    if (!path)
        error_set(error, "%s: %s; keep warpline's bin and lib folders together", place,
                  strerror(errno));
    free(place);
    free(self);
    return path;
}

/* LD_PRELOAD has no quoting, and the loader expands words such as $LIB. */
static bool can_be_listed(const char *path) {
    return path[0] == '/' && !strpbrk(path, SEPARATORS "$");
}

/* Whoever can write to the folder chooses what code is loaded. */
static bool make_private_folder(const char *path) {
    struct stat info;
    mkdir(path, 0700);
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
           !(info.st_mode & (S_IWGRP | S_IWOTH));
}

/* The link stays, since a child may outlive the run; every run of this copy uses the same one. */
static char *link_under(const char *parent, const char *path) {
    char *own = memory_format("%s/warpline-%u", parent, (unsigned)geteuid());
    char *folder = memory_format("%s/%016" PRIx64, own, hash_bytes(0, path, strlen(path)));
    char *link = memory_format("%s/" RECORDER_FILE, folder);
    bool ok = can_be_listed(link) && file_make_folders(parent) && make_private_folder(own) &&
              make_private_folder(folder) && (symlink(path, link) == 0 || errno == EEXIST);
    free(folder);
    free(own);
    if (ok)
        return link;
    free(link);
    return NULL;
}

static char *listable_name(const char *path) {
    if (can_be_listed(path))
        return memory_copy_text(path);
    /* The home folder comes first: a cluster's other hosts see it, and nothing sweeps it. */
    const char *home = getenv("HOME");
    char *cache = home && *home ? memory_format("%s/.cache", home) : memory_copy_text("");
    const char *parents[] = {cache, file_temporary_folder(), "/tmp"};
    char *link = NULL;
    for (size_t i = 0; i < COUNT_OF(parents) && !link; i++)
        link = *parents[i] ? link_under(parents[i], path) : NULL;
    free(cache);
    return link;
}

char *recorder_other_preloads(void) {
    const char *old = getenv("LD_PRELOAD");
    char *list = memory_copy_text(old ? old : ""), *rest = NULL;
    char *others = memory_zeroed(strlen(list) + 1, 1), *end = others;
    for (char *item = strtok_r(list, SEPARATORS, &rest); item;
         item = strtok_r(NULL, SEPARATORS, &rest))
        if (strcmp(basename(item), RECORDER_FILE) != 0)
            end = stpcpy(stpcpy(end, end == others ? "" : ":"), item);
    free(list);
    return others;
}

static void set_joined(const char *variable, const char *first, const char *second) {
    char *value = memory_format("%s%s%s", first, *first && *second ? ":" : "", second);
    setenv(variable, value, true);
    free(value);
}

bool recorder_preload(const char *path, struct error *error) {
    char *name = listable_name(path);
    if (!name)
        return error_set(error,
                         "%s: LD_PRELOAD cannot hold a space, a colon or a $, and no folder for a "
                         "link is writable; set TMPDIR to one",
                         path);
    char *others = recorder_other_preloads();
    set_joined("LD_PRELOAD", others, name);
    free(others);
    free(name);
    /* A program built with ASan otherwise aborts, on finding a library ahead of ASan's. That rule
     * guards malloc and its kin, which the recorder does not define. */
    const char *options = getenv("ASAN_OPTIONS");
    set_joined("ASAN_OPTIONS", "verify_asan_link_order=0", options ? options : "");
    return true;
}
