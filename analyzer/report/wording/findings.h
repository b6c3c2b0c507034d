/* Words a session's findings: headline, place, evidence, advice and query. */
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/report/report_finding.h"
#include "analyzer/text/abbreviations.h"

/* In the same order. Kernels' names are shortened with `short_names`. */
report_finding_list findings_word(const struct findings *findings, struct analysis *analysis,
                                  struct abbreviations *short_names);
