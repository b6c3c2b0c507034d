/* Shared-memory accesses in which several threads need different words of one bank. */
#include "analyzer/rules/access_waste.h"

#include <math.h>

/* A pass takes one clock of one multiprocessor, which may run at half of its highest rate. */
static double cost_ns(const struct device_limits *device) {
    if (device->clock_khz <= 0 || device->multiprocessors <= 0)
        return NAN;
    return 2.0 * NS_PER_MS / (double)device->clock_khz / (double)device->multiprocessors;
}

static void measure(const struct kernel_counters *measured, struct access_evidence *waste) {
    waste->excess = measured->bank_conflicts;
    waste->total = fmax(measured->bank_passes, measured->bank_conflicts);
}

static void set_evidence(const struct access_evidence *waste, struct finding *finding) {
    finding->evidence.bank_conflict = *waste;
}

void rule_bank_conflict(const struct rule_input *input, struct findings *found) {
    access_waste_find(&(struct access_rule){PTX_SHARED_LOAD, cost_ns, measure, set_evidence}, input,
                      found);
}
