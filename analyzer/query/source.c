#include "analyzer/query/source.h"

#include "analyzer/report/session_tables.h"
#include "schema/format.h"

#include <string.h>

static enum column_type type_named(const char *type) {
    if (strcmp(type, "INTEGER") == 0)
        return COLUMN_INTEGER;
    return strcmp(type, "REAL") == 0   ? COLUMN_REAL
           : strcmp(type, "TEXT") == 0 ? COLUMN_TEXT
                                       : COLUMN_ANY;
}

static void add_column(struct query_source *source, const char *name, enum column_type type) {
    ARRAY_PUSH(source->columns, (struct column){.name = memory_copy_text(name), .type = type});
}

static void add_file_table(source_list *sources, const struct layout *table) {
    struct query_source source = {.name = memory_copy_text(table->name)};
    add_column(&source, "session_id", COLUMN_TEXT);
    for (const struct layout_column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (strcmp(column->name, "session_id") != 0)
            add_column(&source, column->name, type_named(layout_sql_type(column)));
    ARRAY_PUSH(*sources, source);
}

static void add_defined_table(source_list *sources, const struct table_definition *definition) {
    struct query_source source = {.name = memory_copy_text(definition->name),
                                  .definition = definition};
    for (size_t i = 0; i < definition->column_count; i++)
        add_column(&source, definition->columns[i].name, definition->columns[i].type);
    for (const struct job_table *job = JOB_TABLES; job->fill; job++)
        if (job->definition == definition)
            source.job = job;
    ARRAY_PUSH(*sources, source);
}

source_list sources_list(void) {
    source_list sources = {0};
    for (const struct table_definition *const *table = SESSION_TABLES; *table; table++) {
        add_defined_table(&sources, *table);
        for (const struct job_table *job = JOB_TABLES; job->fill; job++)
            if (job->follows == *table)
                add_defined_table(&sources, job->definition);
    }
    for (size_t i = 0; format_table(i); i++)
        add_file_table(&sources, format_table(i));
    return sources;
}

void sources_clear(source_list *sources) {
    ARRAY_EACH (source, *sources) {
        ARRAY_EACH (column, source->columns)
            free((char *)column->name);
        ARRAY_FREE(source->columns);
        free(source->name);
    }
    ARRAY_FREE(*sources);
}

sqlite3_stmt *source_select(const struct query_source *source, struct session *session,
                            const char *condition) {
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "SELECT (SELECT session_id FROM session) AS session_id");
    for (size_t i = 1; i < source->columns.count; i++)
        sqlite3_str_appendf(text, source->used_columns >> i & 1 ? ", t.\"%w\"" : ", NULL",
                            source->columns.items[i].name);
    sqlite3_str_appendf(text, " FROM \"%w\" t WHERE 1%s", source->name, condition);
    char *sql = memory_check(sqlite3_str_finish(text));
    sqlite3_stmt *statement = session_query(session, sql, NO_VALUES);
    sqlite3_free(sql);
    return statement;
}
