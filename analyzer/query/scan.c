#include "analyzer/query/scan.h"

#include "analyzer/query/sql_table.h"

#include <string.h>

struct scan_table {
    sqlite3_vtab base;
    struct session_scan *scan;
};

struct scan_cursor {
    sqlite3_vtab_cursor base;
    const char *condition;
    ARRAY(sqlite3_value *) operands;
    size_t next_session;
    struct session *session; /* NULL at the end. */
    sqlite3_stmt *row;
    int64_t row_number;
};

static int connect_table(sqlite3 *database, void *data, int count, const char *const *words,
                         sqlite3_vtab **out, char **message) {
    (void)count, (void)words, (void)message;
    struct scan_table *table = memory_zeroed(1, sizeof *table);
    table->scan = data;
    const struct query_source *source = table->scan->source;
    char *sql = sql_table_declaration(source->name, source->columns.items, source->columns.count);
    int code = sqlite3_declare_vtab(database, sql);
    sqlite3_free(sql);
    *out = &table->base;
    return code;
}

static int disconnect_table(sqlite3_vtab *table) {
    free(table);
    return SQLITE_OK;
}

static const char *operator_of(int code) {
    switch (code) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return "=";
    case SQLITE_INDEX_CONSTRAINT_LIKE:
        return "LIKE";
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return ">=";
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
        return "<=";
    default:
        return NULL;
    }
}

/* Simple conditions are also tested inside each session, so that a row that fails them costs none
 * of its other columns. The cast compares as the declared column would. */
static int plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct query_source *source = ((struct scan_table *)base)->scan->source;
    sqlite3_str *condition = sqlite3_str_new(NULL);
    for (int i = 0, passed = 0; i < info->nConstraint; i++) {
        int index = info->aConstraint[i].iColumn;
        const char *sign = operator_of(info->aConstraint[i].op);
        if (!info->aConstraint[i].usable || !sign || index <= 0 ||
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
            continue;
        const struct column *column = &source->columns.items[index];
        if (column->type == COLUMN_ANY || (column->type >= COLUMN_INTEGER && sign[0] == 'L'))
            continue;
        sqlite3_str_appendf(condition, " AND CAST(t.\"%w\" AS %s) %s ?", column->name,
                            column->type >= COLUMN_INTEGER ? "NUMERIC" : "TEXT", sign);
        info->aConstraintUsage[i].argvIndex = ++passed;
    }
    info->idxStr = sqlite3_str_finish(condition);
    info->needToFreeIdxStr = 1;
    info->estimatedCost = 1e9;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out) {
    (void)table;
    *out = memory_zeroed(1, sizeof(struct scan_cursor));
    return SQLITE_OK;
}

static void rewind_cursor(struct scan_cursor *cursor) {
    session_close(cursor->session);
    ARRAY_EACH (operand, cursor->operands)
        sqlite3_value_free(*operand);
    ARRAY_FREE(cursor->operands);
    *cursor = (struct scan_cursor){.base = cursor->base};
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    rewind_cursor((struct scan_cursor *)cursor);
    free(cursor);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base) {
    struct scan_cursor *cursor = (struct scan_cursor *)base;
    struct session_scan *scan = ((struct scan_table *)base->pVtab)->scan;
    cursor->row_number++;
    while (!cursor->session || !session_step(cursor->session, cursor->row)) {
        if (cursor->session && !session_check(cursor->session, scan->failure))
            return SQLITE_ERROR;
        session_close(cursor->session);
        cursor->session = NULL;
        if (cursor->next_session == scan->inputs->files.count)
            break;
        cursor->session =
            inputs_open(scan->inputs, cursor->next_session++, scan->filter, scan->failure);
        if (!cursor->session)
            return SQLITE_ERROR;
        cursor->row = source_select(scan->source, cursor->session, cursor->condition);
        for (size_t i = 0; cursor->row && i < cursor->operands.count; i++)
            sqlite3_bind_value(cursor->row, (int)i + 1, cursor->operands.items[i]);
    }
    return SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *base, int number, const char *condition, int count,
                 sqlite3_value **operands) {
    (void)number;
    struct scan_cursor *cursor = (struct scan_cursor *)base;
    rewind_cursor(cursor);
    cursor->condition = condition ? condition : "";
    for (int i = 0; i < count; i++)
        ARRAY_PUSH(cursor->operands, memory_check(sqlite3_value_dup(operands[i])));
    return advance(base);
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    return !((struct scan_cursor *)cursor)->session;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int index) {
    sqlite3_result_value(context, sqlite3_column_value(((struct scan_cursor *)cursor)->row, index));
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = ((struct scan_cursor *)cursor)->row_number;
    return SQLITE_OK;
}

static const sqlite3_module MODULE = {
    .xConnect = connect_table,
    .xBestIndex = plan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_rowid,
};

int scan_install(sqlite3 *database, struct session_scan *scan) {
    char *drop = memory_format("DROP TABLE \"%s\"", scan->source->name);
    int code = sqlite3_exec(database, drop, NULL, NULL, NULL);
    free(drop);
    return code ? code : sqlite3_create_module(database, scan->source->name, &MODULE, scan);
}
