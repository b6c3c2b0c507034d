/* Global accesses that touch more sectors than their bytes need. */
#include "analyzer/kernel/peaks.h"
#include "analyzer/rules/access_waste.h"

/* At worst a sector is read from DRAM and written back. */
static double cost_ns(const struct device_limits *device) {
    return peaks_memory_ns(device, 2 * PTX_SECTOR_BYTES);
}

static void measure(const struct kernel_counters *measured, struct access_evidence *waste) {
    waste->total = measured->all_sectors;
    waste->excess = measured->all_sectors - measured->ideal_sectors;
}

static void set_evidence(const struct access_evidence *waste, struct finding *finding) {
    finding->evidence.uncoalesced = *waste;
}

void rule_uncoalesced(const struct rule_input *input, struct findings *found) {
    access_waste_find(&(struct access_rule){PTX_GLOBAL_LOAD, cost_ns, measure, set_evidence}, input,
                      found);
}
