/* The aggregates that fold.sql needs and SQLite lacks.
 *
 * `squared_deviations` and `histogram` take a duration, or the count, total, squared deviations and
 * histogram of a roll-up. `any_bits` is a bitwise or. Each gives NULL for no values. */
#pragma once

#include <sqlite3.h>

void fold_functions_register(sqlite3 *database);
