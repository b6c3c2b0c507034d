/* How much of its other tables a report needs once it has lines and operators, which say much of
 * the same in the program's own terms. */
#pragma once

#include "analyzer/report/report.h"

/* How many of the table's first rows to add to the report, which holds the earlier sections. */
size_t beside_places_rows(const struct report *report, struct reporter *reporter,
                          const struct table_definition *definition, const struct table *table,
                          size_t most_rows);
