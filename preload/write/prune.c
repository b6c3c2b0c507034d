#include "preload/write/prune.h"

#include "preload/base/size_quota.h"
#include "preload/origin/thread_names.h"
#include "preload/write/prune.sql.h"
#include "schema/store.h"

#include <string.h>

enum { MAX_DELETED_ROWS = 8192 };

/* `candidates` gives ids and sizes. Each of the first few is passed to the statements `deletions`,
 * which end with NULL. */
static bool delete_some(struct session *session, sqlite3_stmt *candidates, int64_t max_bytes,
                        const char *const *deletions) {
    static int64_t ids[MAX_DELETED_ROWS];
    size_t count = 0;
    while (count < COUNT_OF(ids) && max_bytes > 0 && session_step(session, candidates)) {
        ids[count++] = column_integer(candidates, 0);
        max_bytes -= column_integer(candidates, 1);
    }
    sqlite3_reset(candidates);
    for (; *deletions; deletions++)
        for (size_t i = 0; i < count; i++)
            session_run(session, *deletions, VALUES(value_integer(ids[i])));
    return count > 0;
}

#define DELETIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct path_mark prune_mark_paths(struct session *session, int64_t first_path_id) {
    struct path_mark mark = {.first_path_id = first_path_id};
    sqlite3_stmt *row = session_query(session, SQL_NEWEST_ROWS, NO_VALUES);
    while (session_step(session, row))
        mark = (struct path_mark){first_path_id,          column_integer(row, 0),
                                  column_integer(row, 1), column_integer(row, 2),
                                  column_integer(row, 3), column_integer(row, 4)};
    return mark;
}

bool prune_paths(struct session *session, const struct path_mark *mark, int64_t max_bytes) {
    sqlite3_stmt *unused =
        session_query(session, SQL_UNUSED_PATHS,
                      VALUES(value_integer(mark->first_path_id), value_integer(mark->operation_id),
                             value_integer(mark->call_id), value_integer(mark->range_id),
                             value_integer(mark->allocation_id)));
    return delete_some(session, unused, max_bytes, DELETIONS(SQL_DELETE_PATH));
}

int64_t prune_name_bytes(struct session *session) {
    return session_run(session, SQL_NAME_BYTES, NO_VALUES);
}

int64_t prune_list_unused_names(struct session *session, int64_t graph_bytes) {
    session_script(session, SQL_CREATE_LISTS);
    session_script(session, SQL_LIST_USED_ACTIVITIES);
    if (session_run(session, SQL_UNUSED_GRAPH_BYTES, NO_VALUES) > graph_bytes) {
        session_script(session, SQL_LIST_UNUSED_GRAPHS);
        store_note(session, "storage", "%s, the kernels of some graphs are not listed.",
                   size_quota_reason());
    }
    session_script(session, SQL_LIST_UNUSED);
    store_forget_ids(session, SQL_IS_NAME_LISTED, SQL_IS_ACTIVITY_LISTED);
    return session_run(session, SQL_COUNT_OPERATIONS, NO_VALUES);
}

bool prune_listed_names(struct session *session, int64_t max_bytes) {
    session_script(session, SQL_CREATE_LISTS);
    return delete_some(session, session_query(session, SQL_LISTED_GRAPHS, NO_VALUES), max_bytes,
                       DELETIONS(SQL_DELETE_GRAPH, SQL_DELETE_GRAPH_NODES, SQL_UNLIST_GRAPH)) ||
           delete_some(session, session_query(session, SQL_LISTED_ACTIVITIES, NO_VALUES), max_bytes,
                       DELETIONS(SQL_DELETE_ACTIVITY, SQL_UNLIST_ACTIVITY)) ||
           delete_some(session, session_query(session, SQL_LISTED_NAMES, NO_VALUES), max_bytes,
                       DELETIONS(SQL_DELETE_NAME, SQL_UNLIST_NAME));
}

/* The queries for a size and for candidates may use the time that was folded, as ?1, and the newest
 * thread, as ?2. */
static const struct prunable_kind {
    enum size_quota quota;
    const char *size, *candidates, *deletion, *topic, *loss;
} KINDS[] = {
    {QUOTA_CODE, SQL_CODE_BYTES, SQL_LARGEST_CODE, SQL_DELETE_CODE, "code",
     "some modules' code was deleted"},
    {QUOTA_STACKS, SQL_STACK_BYTES, SQL_NEWEST_STACKS, SQL_DELETE_STACK, "stacks",
     "some call stacks were deleted"},
    {QUOTA_PYTHON_STACKS, SQL_PYTHON_STACK_BYTES, SQL_NEWEST_PYTHON_STACKS, SQL_DELETE_PYTHON_STACK,
     "stacks", "some call stacks were deleted"},
    {QUOTA_COMBINED_STACKS, SQL_COMBINED_STACK_BYTES, SQL_NEWEST_COMBINED_STACKS,
     SQL_DELETE_COMBINED_STACK, "stacks", "some call stacks were deleted"},
    {QUOTA_ARGUMENTS, SQL_ARGUMENT_BYTES, SQL_NEWEST_ARGUMENTS, SQL_DELETE_ARGUMENTS, "code",
     "some kernel arguments were deleted"},
    {QUOTA_SIGNATURES, SQL_SIGNATURE_BYTES, SQL_NEWEST_SIGNATURES, SQL_DELETE_SIGNATURE, "storage",
     "the shapes of some library calls were deleted"},
    {QUOTA_COLLECTIVES, SQL_COLLECTIVE_BYTES, SQL_OLDEST_COLLECTIVES, SQL_DELETE_COLLECTIVE,
     "storage", "old calls of NCCL are not listed"},
    {QUOTA_STREAMS, SQL_STREAM_BYTES, SQL_IDLEST_STREAMS, SQL_DELETE_STREAM, "storage",
     "some streams are not described"},
    {QUOTA_THREADS, SQL_THREAD_BYTES, SQL_IDLEST_THREADS, SQL_DELETE_THREAD, "storage",
     "some threads are not named"},
    {QUOTA_OPEN_ROWS, SQL_OLD_ALLOCATION_BYTES, SQL_OLD_ALLOCATIONS, SQL_DELETE_ALLOCATION,
     "storage", "old allocations are not listed"},
    {QUOTA_OPEN_ROWS, SQL_OPEN_RANGE_BYTES, SQL_OPEN_RANGES, SQL_DELETE_RANGE, "storage",
     "old ranges that never ended are not listed"},
};

static sqlite3_stmt *ask(struct session *session, const char *sql, int64_t folded_ns) {
    const struct value values[] = {value_integer(folded_ns), value_integer(thread_names_newest())};
    return session_query(session, sql, values, strstr(sql, "?2") ? 2 : strstr(sql, "?1") != NULL);
}

bool prune_to_quotas(struct session *session, int64_t folded_ns, int64_t max_bytes) {
    for (const struct prunable_kind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
        int64_t size_bytes = 0, quota_bytes = size_quota_bytes(kind->quota, INT64_MAX);
        for (sqlite3_stmt *row = ask(session, kind->size, folded_ns); session_step(session, row);)
            size_bytes = column_integer(row, 0);
        if (size_bytes - size_bytes / 3 <= quota_bytes ||
            !delete_some(session, ask(session, kind->candidates, folded_ns),
                         MIN(max_bytes, size_bytes - quota_bytes), DELETIONS(kind->deletion)))
            continue;
        store_note(session, kind->topic, "%s, %s.", size_quota_reason(), kind->loss);
        return true;
    }
    return false;
}
