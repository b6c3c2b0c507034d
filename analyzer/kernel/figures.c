#include "analyzer/kernel/figures.h"

#include "analyzer/kernel/peaks.h"

#include <math.h>

static const char MEASURED[] = "measured", UNAVAILABLE[] = "unavailable";

const char *figures_basis_name(enum ptx_basis basis) {
    static const char *const NAMES[] = {"estimated", "partial", "data-dependent"};
    return NAMES[basis];
}

/* A partial figure is a lower bound, and a bound of zero says nothing. */
static bool is_shown(const struct ptx_estimate *estimate, enum ptx_site_kind kind) {
    const struct ptx_total *total = &estimate->totals[kind];
    return total->basis == PTX_ESTIMATED ||
           (total->basis == PTX_PARTIAL && total->counts.amount && !estimate->out_of_steps);
}

static struct access_figures global_figures(const struct kernel_profile *profile,
                                            enum ptx_site_kind kind) {
    const struct measurement *measured = profile->measured;
    if (profile->estimate) {
        const struct ptx_total *total = &profile->estimate->totals[kind];
        double shown = is_shown(profile->estimate, kind) ? 1 : NAN;
        return (struct access_figures){figures_basis_name(total->basis),
                                       shown * total->counts.requests, shown * total->counts.actual,
                                       shown * total->counts.ideal};
    }
    if (measured && !isnan(measured->sectors[kind]))
        return (struct access_figures){MEASURED, measured->requests[kind], measured->sectors[kind],
                                       NAN};
    return (struct access_figures){UNAVAILABLE, NAN, NAN, NAN};
}

static void set_flops(struct figures *figures, const struct kernel_profile *profile,
                      const char *basis, const double flops[PTX_UNITS]) {
    enum ptx_unit most = 0;
    figures->flops = 0;
    for (enum ptx_unit unit = 0; unit < PTX_UNITS; unit++) {
        figures->flops += flops[unit];
        most = flops[unit] > flops[most] ? unit : most;
    }
    figures->flops_basis = basis;
    figures->unit = figures->flops ? peaks_unit_name(most) : NULL;
    figures->compute_floor_ns =
        peaks_compute_ns(&profile->launches.activity->device->limits, flops);
}

static void add_estimated_sectors(struct figures *figures, const struct kernel_profile *profile) {
    const struct ptx_estimate *estimate = profile->estimate;
    const struct ptx_total *loads = &estimate->totals[PTX_GLOBAL_LOAD];
    const struct ptx_total *stores = &estimate->totals[PTX_GLOBAL_STORE];
    struct ptx_counts both = loads->counts;
    ptx_counts_add(&both, &stores->counts, 1);
    enum ptx_basis basis = MAX(loads->basis, stores->basis);
    figures->dram_basis = figures_basis_name(basis);
    if (basis != PTX_DATA_DEPENDENT)
        figures->estimated_efficiency = ratio_of(both.ideal, both.actual);
    if (!is_shown(estimate, PTX_GLOBAL_LOAD) || !is_shown(estimate, PTX_GLOBAL_STORE))
        return;
    figures->sectors = both.actual;
    figures->ideal_sectors = both.ideal;
    figures->requested_bytes = both.amount;
    figures->estimated_bandwidth =
        ratio_of(both.amount * NS_PER_S, tally_mean_ns(&profile->launches.tally));
    figures->dram_bytes = estimate->distinct_bytes;
}

static void add_estimate(struct figures *figures, const struct kernel_profile *profile) {
    const struct ptx_estimate *estimate = profile->estimate;
    const struct ptx_total *shared = &estimate->totals[PTX_SHARED_LOAD];
    const struct ptx_total *arithmetic = &estimate->totals[PTX_ARITHMETIC];
    add_estimated_sectors(figures, profile);
    figures->shared_basis = figures_basis_name(MAX(shared[0].basis, shared[1].basis));
    for (int i = 0; i < 2; i++)
        if (shared[i].ways && shared[i].basis != PTX_DATA_DEPENDENT)
            figures->shared_ways[i] = shared[i].ways;
    if (is_shown(estimate, PTX_SHARED_LOAD) && is_shown(estimate, PTX_SHARED_STORE))
        figures->bank_conflicts = shared[0].counts.actual - shared[0].counts.ideal +
                                  shared[1].counts.actual - shared[1].counts.ideal;
    /* Most library functions have a rare slow path, so the FLOPs that are certain are kept. */
    if (arithmetic->basis == PTX_ESTIMATED ||
        (arithmetic->counts.amount && !estimate->out_of_steps))
        set_flops(figures, profile, figures_basis_name(MIN(arithmetic->basis, PTX_PARTIAL)),
                  estimate->flops);
    else
        figures->flops_basis = figures_basis_name(arithmetic->basis);
}

static void add_measurement(struct figures *figures, const struct kernel_profile *profile) {
    const struct measurement *measured = profile->measured;
    double ideal_bytes = measured->ideal_sectors * PTX_SECTOR_BYTES;
    double efficiency = ratio_of(measured->ideal_sectors, measured->all_sectors);
    figures->calculated_efficiency = efficiency > 1 ? 1 : efficiency;
    figures->calculated_bandwidth = ratio_of(ideal_bytes * NS_PER_S, measured->duration_ns);
    figures->dram_bandwidth = ratio_of(measured->dram_bytes * NS_PER_S, measured->duration_ns);
    double hit_rate = isnan(measured->l2_hit_rate) ? measured->l1_hit_rate : measured->l2_hit_rate;
    figures->cache_hit_rate = hit_rate > 1 ? 1 : hit_rate;
    if (isnan(figures->sectors)) {
        figures->sectors = measured->all_sectors;
        figures->ideal_sectors = measured->ideal_sectors;
        figures->requested_bytes = ideal_bytes;
    }
    if (isnan(figures->flops) && !isnan(measured->flops))
        set_flops(figures, profile, MEASURED, measured->unit_flops);
    if (!isnan(measured->dram_bytes)) {
        figures->dram_bytes = measured->dram_bytes;
        figures->dram_basis = MEASURED;
    }
}

struct figures figures_of(const struct kernel_profile *profile) {
    struct figures figures = {
        .global = {global_figures(profile, PTX_GLOBAL_LOAD),
                   global_figures(profile, PTX_GLOBAL_STORE)},
        .shared_basis = UNAVAILABLE,
        .flops_basis = UNAVAILABLE,
        .dram_basis = UNAVAILABLE,
    };
    figures.shared_ways[0] = figures.shared_ways[1] = figures.bank_conflicts = NAN;
    figures.estimated_efficiency = figures.estimated_bandwidth = figures.dram_bandwidth = NAN;
    figures.calculated_efficiency = figures.calculated_bandwidth = figures.cache_hit_rate = NAN;
    figures.sectors = figures.ideal_sectors = figures.requested_bytes = NAN;
    figures.flops = figures.dram_bytes = figures.compute_floor_ns = NAN;
    const struct measurement *measured = profile->measured;
    if (profile->estimate)
        add_estimate(&figures, profile);
    if (measured)
        add_measurement(&figures, profile);
    figures.memory_floor_ns =
        peaks_memory_ns(&profile->launches.activity->device->limits, figures.dram_bytes);
    /* The profiler's own share allows for the memory clock at which it ran. */
    if (measured && !profile->has_timeline && !isnan(measured->dram_share))
        figures.memory_floor_ns = measured->dram_share * measured->duration_ns;
    return figures;
}
