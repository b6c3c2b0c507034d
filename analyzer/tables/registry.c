#include "analyzer/tables/registry.h"

#include <string.h>

#define EACH_TABLE(X)                                                                              \
    X(sessions)                                                                                    \
    X(job_runs)                                                                                    \
    X(job_ranks)                                                                                   \
    X(job_spread)                                                                                  \
    X(session_summary)                                                                             \
    X(profile_analysis)                                                                            \
    X(findings)                                                                                    \
    X(unfinished)                                                                                  \
    X(failed_calls)                                                                                \
    X(device_time)                                                                                 \
    X(idle_time)                                                                                   \
    X(idle_gaps)                                                                                   \
    X(steps)                                                                                       \
    X(performance_snapshot)                                                                        \
    X(kernel_statistics)                                                                           \
    X(kernel_shapes)                                                                               \
    X(memory_access)                                                                               \
    X(roofline)                                                                                    \
    X(runtime_coalescing_profile)                                                                  \
    X(kernel_lines)                                                                                \
    X(graph_launches)                                                                              \
    X(graph_contents)                                                                              \
    X(transfers)                                                                                   \
    X(host_calls)                                                                                  \
    X(range_time)                                                                                  \
    X(memory_use)                                                                                  \
    X(live_allocations)                                                                            \
    X(resource_use)                                                                                \
    X(performance_metrics)                                                                         \
    X(job_metrics)                                                                                 \
    X(kernel_summary)                                                                              \
    X(api_errors)                                                                                  \
    X(profiling_data)

#define DECLARE(name) extern const struct table_definition TABLE_##name;
#define ADDRESS(name) &TABLE_##name,

EACH_TABLE(DECLARE)

const struct table_definition *const TABLES[] = {EACH_TABLE(ADDRESS) NULL};

const struct table_definition *registry_find(const char *name) {
    const struct table_definition *const *definition = TABLES;
    while (*definition && strcmp((*definition)->name, name) != 0)
        definition++;
    return *definition;
}

struct table registry_empty(const struct table_definition *definition) {
    return (struct table){.columns = definition->columns, .column_count = definition->column_count};
}

void registry_fill(const struct table_definition *definition, struct analysis *analysis,
                   struct table *table) {
    size_t first_row = table->row_count;
    table->session_id = analysis->id;
    if (definition->compute) {
        definition->compute(analysis, table);
    } else {
        char *view = memory_format("SELECT * FROM %s", definition->name);
        const char *sql = definition->is_view ? view : definition->sql;
        table_add_query(table, analysis->session, session_query(analysis->session, sql, NO_VALUES));
        free(view);
    }
    table->session_id = NULL;
    if (definition->sort_by)
        table_sort(table, first_row, definition->sort_by);
}

struct table registry_compute(const char *name, struct analysis *analysis) {
    const struct table_definition *definition = registry_find(name);
    struct table table = registry_empty(definition);
    registry_fill(definition, analysis, &table);
    return table;
}
