/* What the `uncoalesced` and `bank_conflict` rules share: finding the kernels whose accesses cost
 * more than they need, and the most that mending them could save. */
#pragma once

#include "analyzer/kernel/efficiency.h"
#include "analyzer/rules/rule.h"

/* One launch's waste: sectors, or passes through the banks. */
struct waste {
    const struct kernel_profile *profile;
    const struct ptx_site *line; /* The worst. NULL if only counters show the waste. */
    size_t other_lines;
    double excess, total;
};

struct waste_rule {
    enum ptx_site_kind load_kind; /* Stores are the next. */
    /* The most time that one unit of excess can take when the whole device is at work, or NAN. */
    double (*cost_ns)(const struct device_limits *device);
    void (*measure)(const struct kernel_counters *measured, struct waste *waste);
    /* Appends what follows "neighbouring threads read `x` ", and sets the recommendation. */
    void (*describe)(const struct waste *waste, struct finding *finding);
};

/* Reports each kernel, by name, with the evidence of the shape that loses most time. */
void waste_report(struct rule_context *context, const struct waste_rule *rule);

/* The distance between neighbouring threads, whatever its direction; NAN if it is uneven. */
double waste_stride_bytes(const struct ptx_site *line);
