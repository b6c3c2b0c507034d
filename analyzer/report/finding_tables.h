/* The tables that hold worded findings: `findings`, `profile_analysis` and `session_summary`. */
#pragma once

#include "analyzer/report/reporter.h"
#include "analyzer/tables/definition.h"

/* Adds the session's rows, or returns false if the table is not one of the three. */
bool finding_tables_fill(const struct table_definition *definition, struct reporter *reporter,
                         struct table *table);

/* Adds any list of findings, such as a whole job's, to a table with the columns of `findings`. */
void finding_tables_add_findings(struct table *table, const report_finding_list *findings);
