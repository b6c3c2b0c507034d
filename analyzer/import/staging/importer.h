/* What the folder of each format offers. It defines one `IMPORTER_name`, which is listed in
 * EACH_IMPORTER of formats.c. */
#pragma once

#include "analyzer/import/read/file_reader.h"
#include "analyzer/import/staging/staging.h"

/* How well a file's first bytes fit a format. The importer with the best match reads the file. */
enum format_match {
    MATCH_NONE,
    MATCH_SYNTAX,  /* It has the syntax that the format shares with others, such as JSON. */
    MATCH_CONTENT, /* It has words that only this format has. */
    MATCH_MAGIC,   /* It starts with a binary signature. */
};

struct importer {
    const char *source;      /* For the session's field of that name. */
    const char *description; /* As in "not a session or ...". */

    enum format_match (*match)(const struct file_reader *file);

    /* For a regular file that matches: whether it is surely a trace, so that it is imported when it
     * is found in a folder. NULL if the match is enough. */
    bool (*confirm)(const struct file_reader *file);

    /* Adds the whole file to the staging database, or says what is wrong with the file. A kernel or
     * a copy goes in with `staging_add_device_event`. */
    bool (*read)(struct file_reader *file, struct staging *staging, struct error *error);
};
