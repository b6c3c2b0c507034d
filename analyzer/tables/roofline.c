#include "analyzer/kernel/efficiency.h"
#include "analyzer/kernel/peaks.h"
#include "analyzer/tables/definition.h"
#include "analyzer/tables/profile_rows.h"

#include <math.h>

static const struct column ROOFLINE[] = {
    PROFILE_COLUMNS("kernel"),
    {"average_time_ms", COLUMN_MS, "mean", "Of the timed launches"},
    {"flops", COLUMN_COUNT, "FLOPs", "In one launch"},
    {"flops_basis", COLUMN_TEXT, "basis", "As in `runtime_coalescing_profile`"},
    {"unit", COLUMN_TEXT, "unit", "That does most of them"},
    {"dram_bytes", COLUMN_BYTES, NULL, "Measured, or else the distinct bytes read and written"},
    {"dram_basis", COLUMN_TEXT, NULL, "Of that"},
    {"flops_per_byte", COLUMN_REAL, "FLOP/B", "The arithmetic intensity"},
    {"gigaflops", COLUMN_REAL, "GFLOP/s", "FLOPs over time. NULL if that is above the peak"},
    {"peak_gigaflops", COLUMN_REAL, NULL, "The device's, for this kernel's mix of units"},
    {"peak_gbps", COLUMN_REAL, NULL, "The device's DRAM bandwidth"},
    {"compute_utilization", COLUMN_PERCENT, "compute", "0 to 100 of the peak FLOP/s"},
    {"memory_utilization", COLUMN_PERCENT, "DRAM", "0 to 100 of the DRAM bandwidth"},
    {"bound", COLUMN_TEXT, "roof", "The nearer roof: `compute` or `memory`"},
};

static void add_roofline(const struct kernel_profile *profile, struct table *table) {
    struct efficiency f = efficiency_of(profile);
    if (isnan(f.flops) && isnan(f.dram_bytes))
        return;
    double mean_ns = profile_mean_ns(profile);
    const char *bound = f.compute_floor_ns > f.memory_floor_ns   ? "compute"
                        : f.memory_floor_ns > f.compute_floor_ns ? "memory"
                                                                 : NULL;
    double byte_ns = peaks_memory_ns(&profile->activity->device->limits, 1);
    table_add(table,
              VALUES(PROFILE_VALUES(profile), value_ms(mean_ns), value_rounded(f.flops),
                     value_text(f.flops_basis), value_text(f.unit), value_rounded(f.dram_bytes),
                     value_text(f.dram_basis), value_real(ratio_of(f.flops, f.dram_bytes)),
                     value_real(f.compute_floor_ns > mean_ns ? NAN : ratio_of(f.flops, mean_ns)),
                     value_real(ratio_of(f.flops, f.compute_floor_ns)), value_real(1 / byte_ns),
                     value_percent(ratio_of(f.compute_floor_ns, mean_ns)),
                     value_percent(ratio_of(f.memory_floor_ns, mean_ns)), value_text(bound)));
}

static void compute_roofline(struct analysis *analysis, struct table *table) {
    profile_rows_add(analysis, table, add_roofline);
}

const struct table_definition TABLE_roofline = {
    "roofline", "Each kernel whose FLOPs or bytes are known, against its device's peaks.",
    TABLE_COLUMNS(ROOFLINE), .compute = compute_roofline, .title = "Roofline"};
