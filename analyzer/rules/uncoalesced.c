/* Global accesses that touch more sectors than their bytes need. */
#include "analyzer/rules/access_waste.h"

#include "analyzer/kernel/peaks.h"

#include <math.h>

/* Up to this distance, neighbouring threads are taken to be reading the fields of records. */
enum { RECORD_BYTES = 64 };

/* At worst a sector is read from DRAM and written back. */
static double cost_ns(const struct device_limits *device) {
    return peaks_memory_ns(device, 2 * PTX_SECTOR_BYTES);
}

static void measure(const struct kernel_counters *measured, struct waste *waste) {
    waste->total = measured->all_sectors;
    waste->excess = measured->all_sectors - measured->ideal_sectors;
}

static const char *remedy(const struct ptx_site *line) {
    double stride = line ? waste_stride_bytes(line) : NAN;
    if (line && stride <= line->width_bytes)
        return "Give each warp one long run of elements that starts on a 32-byte boundary: pad the "
               "rows, or widen the block along x.";
    if (stride <= RECORD_BYTES)
        return "Have neighbouring threads use neighbouring elements: keep each field in an array "
               "of its own, or move a thread's elements as one aligned vector such as float4.";
    return "Let threadIdx.x run along the contiguous dimension. If reads and writes need different "
           "ones, go through a tile in shared memory.";
}

static void describe(const struct waste *waste, struct finding *finding) {
    const struct ptx_site *line = waste->line;
    finding->recommendation = memory_copy_text(remedy(line));
    if (!line) {
        words_append(&finding->evidence, "counters show %s sectors a launch where %s would do.",
                     words_count(waste->total).text,
                     words_count(waste->total - waste->excess).text);
        return;
    }
    double stride = waste_stride_bytes(line);
    if (isnan(stride))
        words_append(&finding->evidence, "at uneven distances");
    else if (stride <= line->width_bytes)
        words_append(&finding->evidence, "in short or misaligned runs");
    else
        words_append(&finding->evidence, "%s bytes apart", words_count(stride).text);
    words_append(&finding->evidence, "; %s sectors a request where %s would do.",
                 words_count(line->counts.actual / line->counts.requests).text,
                 words_count(line->counts.ideal / line->counts.requests).text);
}

void rule_uncoalesced(struct rule_context *context) {
    waste_report(context, &(struct waste_rule){PTX_GLOBAL_LOAD, cost_ns, measure, describe});
}
