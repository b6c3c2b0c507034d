#include "analyzer/query/query.h"

#include "analyzer/job/summary_store.h"
#include "analyzer/job/survey.h"
#include "analyzer/job/waiting_kernels.h"
#include "analyzer/query/query.sql.h"
#include "analyzer/query/scan.h"
#include "analyzer/query/sql_table.h"
#include "analyzer/report/session_tables.h"

#include <string.h>

struct query {
    sqlite3 *database;
    source_list sources;
    struct session_scan scan; /* Its source is NULL when all are copied. */
    sqlite3_stmt *statement;
    struct table columns;
    struct value *row;
    struct error failure;
};

static bool is_sound(const struct query *query) {
    return !query->failure.message[0];
}

static bool accept_code(struct query *query, int code) {
    if (code != SQLITE_OK && code != SQLITE_DONE && is_sound(query))
        error_set(&query->failure, "the query: %s",
                  code == SQLITE_AUTH                        ? "only SELECT is allowed"
                  : sqlite3_errcode(query->database) == code ? sqlite3_errmsg(query->database)
                                                             : sqlite3_errstr(code));
    return is_sound(query);
}

static void create_tables(struct query *query) {
    accept_code(query, sqlite3_exec(query->database, SQL_PREPARE_SCRATCH, NULL, NULL, NULL));
    static const struct column DICTIONARY[] = {{.name = "table_name"},
                                               {.name = "table_description"},
                                               {.name = "column_name"},
                                               {.name = "description"}};
    struct sql_inserter dictionary =
        sql_inserter_begin(query->database, "data_dictionary", DICTIONARY, COUNT_OF(DICTIONARY));
    ARRAY_EACH (source, query->sources) {
        char *sql =
            sql_table_declaration(source->name, source->columns.items, source->columns.count);
        accept_code(query, sqlite3_exec(query->database, sql, NULL, NULL, NULL));
        sqlite3_free(sql);
        const struct table_definition *table = source->definition;
        for (size_t i = 0; table && i < table->column_count; i++)
            sql_inserter_add(&dictionary,
                             (struct value[]){value_text(table->name),
                                              value_text(table->description),
                                              value_text(table->columns[i].name),
                                              value_text(table->columns[i].description)});
    }
    accept_code(query, sql_inserter_end(&dictionary));
}

/* SQLite asks before it compiles each action, which tells us what the query reads. */
static int authorise(void *data, int action, const char *table, const char *column,
                     const char *schema, const char *view) {
    (void)schema, (void)view;
    if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
        action == SQLITE_SAVEPOINT)
        return SQLITE_DENY;
    struct query *query = data;
    ARRAY_EACH (source, query->sources) {
        if (action != SQLITE_READ || sqlite3_stricmp(source->name, table) != 0)
            continue;
        source->is_used = true;
        for (size_t i = 0; i < source->columns.count; i++)
            if (sqlite3_stricmp(source->columns.items[i].name, column) == 0)
                source->used_columns |= UINT64_C(1) << i;
    }
    return SQLITE_OK;
}

static bool prepare(struct query *query, const char *sql) {
    const char *rest = NULL;
    sqlite3_stmt *second = NULL;
    sqlite3_finalize(query->statement);
    sqlite3_set_authorizer(query->database, authorise, query);
    if (accept_code(query,
                    sqlite3_prepare_v2(query->database, sql, -1, &query->statement, &rest)) &&
        (sqlite3_prepare_v2(query->database, rest, -1, &second, NULL) != SQLITE_OK || second))
        error_set(&query->failure, "the query: give one statement only");
    else if (is_sound(query) &&
             (!sqlite3_stmt_readonly(query->statement) || !sqlite3_column_count(query->statement)))
        error_set(&query->failure, "the query: only SELECT is allowed");
    sqlite3_finalize(second);
    sqlite3_set_authorizer(query->database, NULL, NULL);
    return is_sound(query);
}

/* Counts the tables that the query's program opens. The authoriser hears nothing of what a join
 * reads through USING or NATURAL, so a join gets each such table, and every column that it names.
 */
static size_t count_reads(struct query *query, const char *sql) {
    size_t reads = 0;
    char *explain = memory_format("EXPLAIN %s", sql);
    sqlite3_stmt *program = NULL, *page = NULL;
    sqlite3_prepare_v2(query->database, explain, -1, &program, NULL);
    sqlite3_prepare_v2(query->database, SQL_TABLE_AT_PAGE, -1, &page, NULL);
    while (program && sqlite3_step(program) == SQLITE_ROW) {
        if (strcmp(column_text(program, 1), "OpenRead") != 0)
            continue;
        reads++;
        sqlite3_reset(page);
        sqlite3_bind_int64(page, 1, sqlite3_column_int64(program, 3));
        if (sqlite3_step(page) == SQLITE_ROW)
            ARRAY_EACH (source, query->sources)
                source->is_used |= strcmp(source->name, column_text(page, 0)) == 0;
    }
    ARRAY_EACH (source, query->sources)
        for (size_t i = 0; i < source->columns.count && reads > 1; i++)
            if (strcasestr(sql, source->columns.items[i].name) || strcasestr(sql, "natural"))
                source->used_columns |= UINT64_C(1) << i;
    sqlite3_finalize(program);
    sqlite3_finalize(page);
    free(explain);
    return reads;
}

static void copy_rows(struct query *query, const struct query_source *source,
                      struct session *session, struct reporter *reporter) {
    struct sql_inserter inserter = sql_inserter_begin(query->database, source->name,
                                                      source->columns.items, source->columns.count);
    struct table table = {.columns = source->columns.items, .column_count = source->columns.count};
    if (!source->definition || source_is_stored(source)) {
        struct value *row = memory_zeroed(table.column_count, sizeof *row);
        for (sqlite3_stmt *rows = source_select(source, session, "");
             session_step(session, rows);) {
            for (size_t i = 0; i < table.column_count; i++)
                row[i] = value_of_column(rows, (int)i);
            sql_inserter_add(&inserter, row);
        }
        free(row);
    } else {
        table.sink = source->definition->is_long ? sql_inserter_sink : NULL;
        table.data = &inserter;
        session_tables_fill(source->definition, reporter, query->scan.filter->every_ns, &table);
        for (size_t i = 0; i < table.row_count; i++)
            sql_inserter_add(&inserter, table_row(&table, i));
        table_clear(&table);
    }
    accept_code(query, sql_inserter_end(&inserter));
}

static bool is_of_sessions(const struct query *query, const struct query_source *source) {
    const struct job_table *job = source->job;
    return source->is_used &&
           !(job && (job->follows || (job->replaces_rows && query->scan.inputs->files.count > 1)));
}

static void copy_session(struct query *query, size_t index, bool needs_analysis,
                         struct survey *survey) {
    const struct filter *filter = query->scan.filter;
    struct session *session = inputs_open(query->scan.inputs, index, filter, &query->failure);
    struct reporter *reporter =
        needs_analysis ? reporter_open(session, filter, &query->failure) : NULL;
    if (!session || (needs_analysis && !reporter))
        return;
    ARRAY_EACH (source, query->sources)
        if (is_of_sessions(query, source))
            copy_rows(query, source, session, reporter);
    if (survey) {
        struct summary summary = summary_of(reporter);
        survey_add(&summary, survey);
        summary_clear(&summary);
    }
    if (reporter) {
        reporter_close(reporter, &query->failure);
    } else {
        session_check(session, &query->failure);
        session_close(session);
    }
}

static void copy_job_rows(struct query *query, const struct job_table *job,
                          const struct survey *survey) {
    const struct table_definition *definition = job->definition;
    struct table table = definition_empty_table(definition);
    struct sql_inserter inserter =
        sql_inserter_begin(query->database, definition->name, table.columns, table.column_count);
    job->fill(survey, &table);
    for (size_t i = 0; i < table.row_count; i++)
        sql_inserter_add(&inserter, table_row(&table, i));
    accept_code(query, sql_inserter_end(&inserter));
    table_clear(&table);
}

static bool has_job_rows(const struct query *query, const struct query_source *source) {
    return source->is_used && source->job &&
           (source->job->follows || query->scan.inputs->files.count > 1);
}

/* The survey shares the sessions' analyses if there are any, and otherwise uses what is stored. */
static void copy_tables(struct query *query) {
    struct inputs *inputs = query->scan.inputs;
    struct survey survey = {0};
    bool needs_sessions = false, needs_analysis = false, needs_survey = false;
    ARRAY_EACH (source, query->sources) {
        needs_sessions |= is_of_sessions(query, source);
        needs_analysis |= is_of_sessions(query, source) && !source_is_stored(source);
        needs_survey |= has_job_rows(query, source);
    }
    const struct filter *given = query->scan.filter;
    struct map waiting =
        needs_analysis || needs_survey ? waiting_kernels_find(inputs) : (struct map){0};
    struct filter filter = *given;
    filter.waiting_kernels = &waiting;
    query->scan.filter = &filter;
    for (size_t i = 0; is_sound(query) && i < inputs->files.count; i++)
        if (needs_sessions || !needs_survey)
            copy_session(query, i, needs_analysis, needs_survey && needs_analysis ? &survey : NULL);
    if (is_sound(query) && needs_survey && !needs_analysis)
        summaries_visit(inputs, query->scan.filter, survey_add, &survey, &query->failure);
    if (is_sound(query) && survey_finish(&survey, &query->failure))
        ARRAY_EACH (source, query->sources)
            if (has_job_rows(query, source))
                copy_job_rows(query, source->job, &survey);
    survey_clear(&survey);
    query->scan.filter = given;
    map_clear(&waiting);
}

static void provide_tables(struct query *query, const char *sql) {
    bool is_one_pass = count_reads(query, sql) == 1 && !strcasestr(sql, "recursive");
    ARRAY_EACH (source, query->sources)
        if (is_one_pass && source->is_used && source_is_stored(source) && !query->scan.source)
            query->scan.source = source;
    if (query->scan.source)
        accept_code(query, scan_install(query->database, &query->scan));
    else
        copy_tables(query);
}

static void describe_result(struct query *query) {
    size_t count = sqlite3_column_count(query->statement);
    struct column *columns = memory_zeroed(count, sizeof *columns);
    for (size_t i = 0; i < count; i++)
        columns[i].name = columns[i].heading =
            memory_copy_text(memory_check((char *)sqlite3_column_name(query->statement, (int)i)));
    query->columns = (struct table){.columns = columns, .column_count = count};
    query->row = memory_zeroed(count, sizeof *query->row);
}

struct query *query_open(struct inputs *inputs, const struct filter *filter, const char *sql,
                         struct error *error) {
    struct query *query = memory_zeroed(1, sizeof *query);
    query->sources = sources_list();
    query->scan = (struct session_scan){NULL, inputs, filter, &query->failure};
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (accept_code(query, sqlite3_open_v2("", &query->database, flags, NULL)))
        create_tables(query);
    if (is_sound(query) && prepare(query, sql))
        provide_tables(query, sql);
    if (is_sound(query) && prepare(query, sql))
        describe_result(query);
    if (query_check(query, error))
        return query;
    query_close(query);
    return NULL;
}

const struct table *query_columns(const struct query *query) {
    return &query->columns;
}

const struct value *query_next(struct query *query) {
    int code = sqlite3_step(query->statement);
    if (code != SQLITE_ROW) {
        accept_code(query, code);
        return NULL;
    }
    for (size_t i = 0; i < query->columns.column_count; i++)
        query->row[i] = value_of_column(query->statement, (int)i);
    return query->row;
}

bool query_check(const struct query *query, struct error *error) {
    if (!is_sound(query))
        *error = query->failure;
    return is_sound(query);
}

void query_close(struct query *query) {
    if (!query)
        return;
    sqlite3_finalize(query->statement);
    sqlite3_close(query->database);
    for (size_t i = 0; i < query->columns.column_count; i++)
        free((char *)query->columns.columns[i].name);
    free((void *)query->columns.columns);
    free(query->row);
    sources_clear(&query->sources);
    free(query);
}
