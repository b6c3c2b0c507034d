#include "analyzer/trace/filter.h"

#include "analyzer/trace/filter.sql.h"
#include "schema/views.sql.h"

#include <string.h>

const struct filter NO_FILTER = {UNKNOWN, UNKNOWN, UNKNOWN, NULL, NULL, UNKNOWN};

bool filter_narrows(const struct filter *filter) {
    return filter->since_ns != UNKNOWN || filter->until_ns != UNKNOWN ||
           filter->device != UNKNOWN || filter->range || filter->kernel;
}

static int64_t moment_after(int64_t start_ns, int64_t offset_ns) {
    int64_t moment_ns = 0;
    return __builtin_add_overflow(start_ns, offset_ns, &moment_ns) ? INT64_MAX : moment_ns;
}

struct interval filter_interval(const struct filter *filter, int64_t session_start_ns) {
    return (struct interval){
        filter->since_ns == UNKNOWN ? INT64_MIN : moment_after(session_start_ns, filter->since_ns),
        filter->until_ns == UNKNOWN ? INT64_MAX : moment_after(session_start_ns, filter->until_ns)};
}

/* A stored view reads only stored tables, so each is made again as a temporary one. */
static void shadow_views(struct session *session) {
    static const char CREATE[] = "CREATE ";
    sqlite3_str *script = sqlite3_str_new(NULL);
    const char *rest = VIEWS_SQL;
    for (const char *at; (at = strstr(rest, CREATE)); rest = at + strlen(CREATE))
        sqlite3_str_appendf(script, "%.*s%sTEMP ", (int)(at - rest), rest, CREATE);
    sqlite3_str_appendall(script, rest);
    char *sql = memory_check(sqlite3_str_finish(script));
    session_script(session, sql);
    sqlite3_free(sql);
}

void filter_apply(const struct filter *filter, struct session *session) {
    if (filter_narrows(filter)) {
        session_run(session, SQL_FILTER_CREATE,
                    VALUES(value_integer(filter->since_ns), value_integer(filter->until_ns),
                           value_integer(filter->device), value_text(filter->range),
                           value_text(filter->kernel)));
        session_script(session, SQL_FILTER_TABLES);
    }
    shadow_views(session);
}
