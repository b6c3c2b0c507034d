#include "analyzer/query/sql_table.h"

static const char *sql_type_of(enum column_type type) {
    if (type == COLUMN_ANY)
        return "";
    return type >= COLUMN_REAL ? "REAL" : type >= COLUMN_INTEGER ? "INTEGER" : "TEXT";
}

char *sql_table_declaration(const char *name, const struct column *columns, size_t count) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "CREATE TABLE \"%w\" (", name);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\" %s", i ? ", " : "", columns[i].name,
                            sql_type_of(columns[i].type));
    sqlite3_str_appendall(sql, ")");
    return memory_check(sqlite3_str_finish(sql));
}

char *sql_table_insert(const char *name, const struct column *columns, size_t count) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "INSERT INTO \"%w\" (", name);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", columns[i].name);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendall(sql, i ? ", ?" : ") VALUES (?");
    sqlite3_str_appendall(sql, ")");
    return memory_check(sqlite3_str_finish(sql));
}

struct sql_inserter sql_inserter_begin(sqlite3 *database, const char *name,
                                       const struct column *columns, size_t count) {
    char *sql = sql_table_insert(name, columns, count);
    struct sql_inserter inserter = {0};
    inserter.code = sqlite3_prepare_v2(database, sql, -1, &inserter.statement, NULL);
    sqlite3_free(sql);
    return inserter;
}

void sql_inserter_add(struct sql_inserter *inserter, const struct value *row) {
    int count = sqlite3_bind_parameter_count(inserter->statement);
    for (int i = 0; i < count && inserter->code == SQLITE_OK; i++)
        inserter->code = value_bind(inserter->statement, i + 1, &row[i]);
    if (inserter->code == SQLITE_OK) {
        sqlite3_step(inserter->statement);
        inserter->code = sqlite3_reset(inserter->statement);
    }
}

void sql_inserter_sink(const struct table *table, const struct value *row, void *inserter) {
    (void)table;
    sql_inserter_add(inserter, row);
}

int sql_inserter_end(struct sql_inserter *inserter) {
    sqlite3_finalize(inserter->statement);
    inserter->statement = NULL;
    return inserter->code;
}
