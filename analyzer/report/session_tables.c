#include "analyzer/report/session_tables.h"

#include "analyzer/report/finding_tables.h"

#define ADDRESS(name) &TABLE_##name,
const struct table_definition *const SESSION_TABLES[] = {EACH_SESSION_TABLE(ADDRESS) NULL};

void session_tables_fill(const struct table_definition *definition, struct reporter *reporter,
                         int64_t every_ns, struct table *table) {
    if (!finding_tables_fill(definition, reporter, table))
        definition_fill(definition, reporter->analysis, every_ns, table);
}

struct table session_tables_compute(const struct table_definition *definition,
                                    struct reporter *reporter) {
    struct table table = definition_empty_table(definition);
    session_tables_fill(definition, reporter, reporter->trace->filter->every_ns, &table);
    return table;
}
