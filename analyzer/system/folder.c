#include "analyzer/system/folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

char *folder_path(const char *folder, const char *name) {
    bool has_slash = *folder && folder[strlen(folder) - 1] == '/';
    return memory_format("%s%s%s", folder, has_slash ? "" : "/", name);
}

bool folder_list(const char *folder, text_list *paths, struct error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return error_set(error, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_type != DT_DIR)
            ARRAY_PUSH(*paths, folder_path(folder, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}
