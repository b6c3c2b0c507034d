/* Words a comparison as a report. */
#pragma once

#include "analyzer/diff/comparison.h"

/* A section shows at most `most_rows` rows. */
struct report diff_report_of(const struct comparison *comparison, size_t most_rows);
