/* Shared-memory accesses in which several threads need different words of one bank. */
#include "analyzer/rules/access_waste.h"

#include <math.h>

enum { ROW_BYTES = 64, BANK_BYTES = 4 };

/* A pass takes one clock of one multiprocessor, which may run at half of its highest rate. */
static double cost_ns(const struct device_limits *device) {
    if (device->clock_khz <= 0 || device->multiprocessors <= 0)
        return NAN;
    return 2.0 * NS_PER_MS / (double)device->clock_khz / (double)device->multiprocessors;
}

static void measure(const struct kernel_counters *measured, struct waste *waste) {
    waste->excess = measured->bank_conflicts;
    waste->total = fmax(measured->bank_passes, measured->bank_conflicts);
}

static void describe(const struct waste *waste, struct finding *finding) {
    const struct ptx_site *line = waste->line;
    double stride = line ? waste_stride_bytes(line) : NAN;
    if (line && stride >= ROW_BYTES)
        finding->recommendation = memory_format(
            "Pad each row of the array by %u bytes, or swizzle its columns, so that a "
            "column spreads over all banks.",
            MAX(line->width_bytes, BANK_BYTES));
    else
        finding->recommendation = memory_format(
            "Index the array so that neighbouring threads use neighbouring elements, or pad it.");
    if (!line) {
        words_append(&finding->evidence, "counters show %s bank conflicts a launch.",
                     words_count(waste->excess).text);
        return;
    }
    if (stride > line->width_bytes)
        words_append(&finding->evidence, "%s bytes apart ", words_count(stride).text);
    words_append(&finding->evidence,
                 "in shared memory; a %u-way bank conflict, %s passes a request where %s would do.",
                 line->ways, words_count(line->counts.actual / line->counts.requests).text,
                 words_count(line->counts.ideal / line->counts.requests).text);
}

void rule_bank_conflict(struct rule_context *context) {
    waste_report(context, &(struct waste_rule){PTX_SHARED_LOAD, cost_ns, measure, describe});
}
