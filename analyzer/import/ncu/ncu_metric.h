/* Nsight Compute's vocabulary: the labels of its details page, and its units. */
#pragma once

enum { NCU_UNIT_SIZE = 64 };

/* The raw name of a metric given by name, label or "label (name)", for the caller to free. A label
 * that is not known stays as it is. */
char *ncu_metric_name(const char *text, const char *unit);

/* Writes the unit without prefixes, with a time in ns and a rate for each second. Returns the power
 * of ten that takes a value there. */
int ncu_metric_base_unit(const char *unit, char base[NCU_UNIT_SIZE]);
