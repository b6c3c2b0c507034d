/* Says which call is to blame for a part of an idle gap. */
#pragma once

#include "analyzer/analysis/idle.h"

/* The wait, allocation or copy behind the gap's time with this cause, or else `next`, which is the
 * launch that the device waits for. */
const struct site *blame_site(const struct trace *trace, const struct idle_gap *gap,
                              enum idle_cause cause, const struct site *next);
