/* A table that a query can name: a computed one, or one of a session file's own. */
#pragma once

#include "analyzer/job/job_tables.h"

struct query_source {
    char *name;
    const struct table_definition *definition; /* NULL for a file's own table. */
    const struct job_table *job;               /* Gives rows from all the sessions, or NULL. */
    ARRAY(struct column) columns;              /* The first is `session_id`. */
    bool is_used;
    uint64_t used_columns; /* A bit for each. */
};

typedef ARRAY(struct query_source) source_list;

source_list sources_list(void);
void sources_clear(source_list *sources);

/* Whether its rows are read from each file, and need no analysis. */
static inline bool source_is_stored(const struct query_source *source) {
    return !source->definition || source->definition->is_view;
}

/* Starts reading a stored source from one session. Unused columns are NULL, and cost nothing.
 * `condition` is SQL, or "". */
sqlite3_stmt *source_select(const struct query_source *source, struct session *session,
                            const char *condition);
