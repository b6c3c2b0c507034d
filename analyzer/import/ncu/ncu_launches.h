/* Reads the cells of ncu_rows.h as numbers, and stages the launches, devices and counters in them.
 */
#pragma once

#include "analyzer/import/staging/staging.h"

/* `marks` is a set of `enum decimal_mark`. Fails, naming the line, on a number that is ambiguous.
 */
bool ncu_launches_add(struct staging *staging, unsigned marks, struct error *error);
