/* Applies every rule to one session. */
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/rules/finding.h"

/* In rank order. Each rule gives at most three findings, no two for the same kernel, and none that
 * is worth under 2% of the time. The analysis must outlive them. */
struct findings rules_run(struct analysis *analysis);
