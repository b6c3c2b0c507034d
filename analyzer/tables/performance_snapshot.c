#include "analyzer/tables/registry.h"

#include "analyzer/analysis/failures.h"
#include "analyzer/analysis/memory_levels.h"
#include "analyzer/analysis/totals.h"

#include <math.h>

static const struct column COLUMNS[] = {
    SESSION_COLUMN,
    {"timestamp", COLUMN_TIME, NULL, "The window's end"},
    {"offset_ms", COLUMN_MS, "from", "Its start, from the session's start"},
    {"duration_ms", COLUMN_MS, "for", "Its length"},
    {"total_kernel_executions", COLUMN_COUNT, "kernels", "Kernels that started in it"},
    {"total_kernel_time_ms", COLUMN_MS, "kernel time", "The sum of their durations"},
    {"kernel_time_basis", COLUMN_TEXT, NULL, "`measured`, `estimated` or `unavailable`"},
    {"kernel_time_error_ms", COLUMN_MS, "+/-", "A 95% bound on an estimate's error"},
    {"average_kernel_time_ms", COLUMN_MS, NULL, "The mean of the timed ones"},
    {"min_kernel_time_ms", COLUMN_MS, NULL, "The shortest"},
    {"max_kernel_time_ms", COLUMN_MS, NULL, "The longest"},
    {"average_occupancy", COLUMN_SHARE, "occupancy", "0 to 1, weighted by time"},
    {"peak_gigaflops", COLUMN_REAL, NULL, "The best kernel's FLOPs over its time"},
    {"total_data_transfers", COLUMN_COUNT, "copies", "Copies that started in it"},
    {"total_bytes_transferred", COLUMN_BYTES, "copied", "Their bytes"},
    {"average_transfer_bandwidth_gbps", COLUMN_REAL, NULL, "Timed bytes over their time"},
    {"peak_transfer_bandwidth_gbps", COLUMN_REAL, NULL, "The best copy of 10 us or more"},
    {"operations_per_second", COLUMN_REAL, NULL, "Operations of every kind over the window"},
    {"bytes_per_second", COLUMN_REAL, NULL, "Copied bytes over the window"},
    {"total_memory_allocations", COLUMN_COUNT, NULL, "Of device memory, in the window"},
    {"total_memory_deallocations", COLUMN_COUNT, NULL, "Frees, likewise"},
    {"current_memory_usage_bytes", COLUMN_BYTES, "memory", "Live device memory at its end"},
    {"peak_memory_usage_bytes", COLUMN_BYTES, NULL, "The sum of each device's peak in it"},
    {"memory_pool_hit_rate", COLUMN_SHARE, NULL,
     "0 to 1: stream-ordered allocations that did not grow their pool"},
    {"error_count", COLUMN_COUNT, "errors", "Failed calls"},
    {"recovered_error_count", COLUMN_COUNT, NULL,
     "Those that were not sticky and whose next try on that thread succeeded"},
};

struct builder {
    struct analysis *analysis;
    struct table *table;
    size_t next_failure;
};

static struct failure count_failures(struct builder *builder, int64_t end_ns) {
    const struct failures *failures = analysis_failures(builder->analysis);
    struct failure sum = {0};
    bool is_last = end_ns == builder->analysis->selection.end_ns;
    for (; builder->next_failure < failures->list.count; builder->next_failure++) {
        const struct failure *failure = &failures->list.items[builder->next_failure];
        if (failure->moment_ns >= end_ns && !is_last)
            break;
        sum.count += failure->count;
        sum.recovered += failure->recovered;
    }
    return failures->are_known ? sum : (struct failure){0, UNKNOWN, UNKNOWN};
}

static void add_row(const struct totals *totals, void *data) {
    struct builder *builder = data;
    struct analysis *analysis = builder->analysis;
    struct tally kernels = totals_sum_of_kind(totals, OPERATION_KERNEL);
    struct tally copies = totals_sum_of_kind(totals, OPERATION_COPY);
    double peak_gigaflops = NAN, peak_gbps = NAN;
    const struct launch_costs *costs = analysis_launch_costs(analysis);
    ARRAY_EACH (counted, costs->counted)
        if (!analysis->operations.count)
            peak_gigaflops = fmax(peak_gigaflops, ratio_of(counted->cost.flops, counted->mean_ns));
    ARRAY_EACH (shape, totals->shapes) {
        const struct tally *tally = &shape->tally;
        peak_gigaflops = fmax(peak_gigaflops, ratio_of(ratio_of(tally->flops, tally->flops_calls),
                                                       tally_mean_ns(tally)));
        if (shape->activity->kind == OPERATION_COPY && shape->peak_gbps > 0)
            peak_gbps = fmax(peak_gbps, shape->peak_gbps);
    }
    double length_ns = (double)(totals->interval.end_ns - totals->interval.start_ns);
    struct memory_level memory = memory_level_over(analysis, totals->interval);
    struct failure failed = count_failures(builder, totals->interval.end_ns);
    table_add(builder->table,
              VALUES(value_integer(analysis_unix_ns(analysis, totals->interval.end_ns)),
                     value_ms((double)(totals->interval.start_ns - analysis->lifetime.start_ns)),
                     value_ms(length_ns), value_integer(kernels.calls),
                     value_ms(kernels.calls ? tally_total_ns(&kernels) : 0),
                     value_text(kernels.calls ? tally_basis(&kernels) : "measured"),
                     value_ms(tally_error_ns(&kernels)), value_ms(tally_mean_ns(&kernels)),
                     value_ms(tally_min_ns(&kernels)), value_ms(tally_max_ns(&kernels)),
                     value_real(weighted_mean(kernels.occupancy)), value_real(peak_gigaflops),
                     value_integer(copies.calls), value_integer(copies.bytes),
                     value_real(tally_gbps(&copies)), value_real(peak_gbps),
                     value_real(ratio_of((double)totals_calls(totals) * NS_PER_S, length_ns)),
                     value_real(ratio_of((double)copies.bytes * NS_PER_S, length_ns)),
                     value_integer(memory.allocations), value_integer(memory.deallocations),
                     value_integer(memory.live_bytes), value_integer(memory.peak_bytes),
                     value_real(ratio_of((double)memory.pool_hits, (double)memory.pool_requests)),
                     value_integer(failed.count), value_integer(failed.recovered)));
    tally_clear(&kernels);
    tally_clear(&copies);
}

static void compute(struct analysis *analysis, struct table *table) {
    slices_visit(analysis, add_row, &(struct builder){analysis, table, 0});
}

const struct table_definition TABLE_performance_snapshot = {
    "performance_snapshot", "One row for the session, or for each interval of `--every`.",
    TABLE_COLUMNS(COLUMNS), .compute = compute,
    .title = "Intervals",   .least_rows = 2};
