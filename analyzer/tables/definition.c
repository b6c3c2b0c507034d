#include "analyzer/tables/definition.h"

struct filling {
    const struct table_definition *definition;
    struct analysis *analysis;
    struct table *table;
};

struct table definition_empty_table(const struct table_definition *definition) {
    return (struct table){.columns = definition->columns, .column_count = definition->column_count};
}

static void add_period(const struct totals *totals, void *data) {
    const struct filling *filling = data;
    filling->definition->compute_period(filling->analysis, totals, filling->table);
}

static void add_query(const struct table_definition *definition, struct session *session,
                      struct table *table) {
    char *view = memory_format("SELECT * FROM %s", definition->name);
    const char *sql = definition->is_view ? view : definition->sql;
    table_add_query(table, session, session_query(session, sql, NO_VALUES));
    free(view);
}

void definition_fill(const struct table_definition *definition, struct analysis *analysis,
                     int64_t every_ns, struct table *table) {
    const struct trace *trace = analysis_trace(analysis);
    size_t first_row = table->row_count;
    table->session_id = trace->info.id;
    if (definition->compute)
        definition->compute(analysis, table);
    else if (!definition->compute_period)
        add_query(definition, trace->session, table);
    else if (every_ns == UNKNOWN)
        definition->compute_period(analysis, analysis_totals(analysis), table);
    else
        totals_visit_periods(trace, analysis_tally_model(analysis), every_ns, add_period,
                             &(struct filling){definition, analysis, table});
    table->session_id = NULL;
    if (definition->sort_by)
        table_sort(table, first_row, definition->sort_by);
}
