/* What the `uncoalesced` and `bank_conflict` rules share: finding the kernels whose accesses cost
 * more than they need, and the most that fixing them could save. */
#pragma once

#include "analyzer/rules/rule.h"

struct access_rule {
    enum ptx_site_kind load_kind; /* The kind after it is the matching store. */
    /* The most time that one excess sector or pass can take when the whole device is busy, or NAN.
     */
    double (*cost_ns)(const struct device_limits *device);
    /* Sets `excess` and `total` from counters, for a kernel whose PTX shows no waste. */
    void (*measure)(const struct kernel_counters *measured, struct access_evidence *waste);
    void (*set_evidence)(const struct access_evidence *waste, struct finding *finding);
};

/* Adds a finding for each kernel name, with the evidence of the shape that loses most time. */
void access_waste_find(const struct access_rule *rule, const struct rule_input *input,
                       struct findings *found);
