/* The steady state's idle time by cause, for the rules on it. */
#pragma once

#include "analyzer/rules/blame.h"

struct idle_loss {
    enum idle_cause cause;
    const struct device_usage *device; /* The one that loses most. */
    int64_t ns, gaps;
    int64_t ceiling_ns; /* With the restart after each gap that it mainly causes. */
    struct example longest;
    int64_t longest_ns;
    const struct blame *blame; /* The wait or allocation, or else the launch that ends the gap. */
};

/* False if the cause is too small for a finding. */
bool idle_loss_of(struct rule_context *context, enum idle_cause cause, struct idle_loss *loss);

/* Starts a finding with the ceiling, the query, the example and a first sentence of evidence:
 * "The GPU idles 12 ms a step " and then `why`. */
struct finding idle_loss_finding(const struct rule_context *context, const struct idle_loss *loss,
                                 const char *why);
