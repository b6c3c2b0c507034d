/* The sessions under some paths, which may come and go. */
#pragma once

#include "analyzer/live/watch.h"

struct watches {
    char *const *paths; /* Set these two, and zero the rest. Files or folders. */
    int path_count;
    ARRAY(struct watch *) list; /* By rank, and then by file name. */

    struct map by_file; /* Private. */
};

/* Finds new files, drops those that have left a folder, and reads what is new in each. Fails on a
 * folder that cannot be listed. */
bool watches_refresh(struct watches *watches, struct error *error);

/* Whether another refresh at once would find more. */
bool watches_are_behind(const struct watches *watches);

void watches_clear(struct watches *watches);
