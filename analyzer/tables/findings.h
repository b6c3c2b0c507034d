/* The table of findings. */
#pragma once

#include "analyzer/rules/finding.h"
#include "analyzer/tables/registry.h"

/* Adds any list of findings, such as a whole job's, to a table with the columns of `findings`. */
void findings_add_rows(struct table *table, const finding_list *findings);
