/* The tables that judge a session. */
#include "analyzer/tables/registry.h"

#include "analyzer/analysis/steps.h"
#include "analyzer/analysis/totals.h"
#include "analyzer/analysis/usage.h"
#include "analyzer/rules/finding.h"
#include "analyzer/text/json.h"
#include "analyzer/text/text.h"
#include "support/clock.h"

#include <math.h>

static const struct column PROFILE_ANALYSIS[] = {
    SESSION_COLUMN,
    {"analysis_timestamp", COLUMN_TIME, NULL, "When this was worked out"},
    {"total_execution_time", COLUMN_MS, NULL, "The sum over all operations, in ms"},
    {"basis", COLUMN_TEXT, NULL, "Of that sum: `measured`, `estimated` or `unavailable`"},
    {"average_kernel_execution_time", COLUMN_MS, NULL, "In ms"},
    {"overall_throughput", COLUMN_REAL, NULL, "Operations a second of the session"},
    {"total_memory_transferred", COLUMN_BYTES, NULL, "Bytes copied"},
    {"average_memory_bandwidth", COLUMN_REAL, NULL, "Timed bytes over their copies' time, in GB/s"},
    {"average_occupancy", COLUMN_SHARE, NULL, "0 to 1, weighted by time"},
    {"average_cache_hit_rate", COLUMN_SHARE, NULL, "0 to 1, from imported counters"},
    {"device_utilization_efficiency", COLUMN_SHARE, NULL, "The mean of the devices' `busy_share`"},
    {"parallelism_efficiency", COLUMN_SHARE, NULL,
     "Of the time that overlapping compute, copies and NCCL could hide, the share hidden"},
    {"identified_bottlenecks", COLUMN_JSON, NULL, "Each finding's rule and evidence, by rank"},
    {"optimization_recommendations", COLUMN_JSON, NULL, "Each finding's recommendation"},
};

static double cache_hit_rate(struct analysis *analysis, const struct tally *kernels) {
    const struct launch_costs *costs = analysis_launch_costs(analysis);
    struct tally all = {.cache_hit_rate = kernels->cache_hit_rate};
    ARRAY_EACH (counted, costs->counted)
        tally_add_counted(&all, counted);
    return weighted_mean(all.cache_hit_rate);
}

static char *findings_as_json(const finding_list *findings, bool recommendations) {
    struct text_stream json;
    text_stream_open(&json);
    FILE *out = json.out;
    fputc('[', out);
    ARRAY_EACH (finding, *findings) {
        char *bottleneck = memory_format("%s: %s", finding->rule, finding->evidence);
        fputs(finding == findings->items ? "" : ",", out);
        json_write_text(out, recommendations ? finding->recommendation : bottleneck);
        free(bottleneck);
    }
    fputc(']', out);
    return text_stream_close(&json);
}

static double mean_busy_share(struct analysis *analysis) {
    struct table devices = registry_compute("device_time", analysis);
    struct weighted mean = {0};
    for (size_t i = 0; i < devices.row_count; i++) {
        double share = value_number(&table_row(&devices, i)[table_column(&devices, "busy_share")]);
        if (!isnan(share))
            mean = (struct weighted){mean.sum + share, mean.weight + 1};
    }
    table_clear(&devices);
    return weighted_mean(mean);
}

static double hidden_share(const struct usage *usage) {
    double hidden_ns = 0, hideable_ns = 0;
    ARRAY_EACH (u, usage->devices) {
        int64_t sum_ns = u->compute_ns + u->communication_ns + u->copy_ns;
        hidden_ns += (double)(sum_ns - u->kernel_or_copy_ns);
        hideable_ns += (double)(sum_ns - MAX(u->compute_ns, MAX(u->communication_ns, u->copy_ns)));
    }
    return ratio_of(hidden_ns, hideable_ns);
}

static void compute_profile_analysis(struct analysis *analysis, struct table *table) {
    const struct totals *totals = analysis_totals(analysis);
    struct tally all = totals_sum(totals), kernels = totals_sum_of_kind(totals, OPERATION_KERNEL);
    struct tally copies = totals_sum_of_kind(totals, OPERATION_COPY);
    char *bottlenecks = findings_as_json(findings_of(analysis), false);
    char *recommendations = findings_as_json(findings_of(analysis), true);
    double length_ns = (double)(totals->interval.end_ns - totals->interval.start_ns);
    table_add(table,
              VALUES(value_integer(clock_read_ns(CLOCK_REALTIME)), value_ms(tally_total_ns(&all)),
                     value_text(tally_basis(&all)), value_ms(tally_mean_ns(&kernels)),
                     value_real(ratio_of((double)all.calls * NS_PER_S, length_ns)),
                     value_integer(copies.bytes), value_real(tally_gbps(&copies)),
                     value_real(weighted_mean(kernels.occupancy)),
                     value_real(cache_hit_rate(analysis, &kernels)),
                     value_real(mean_busy_share(analysis)),
                     value_real(hidden_share(analysis_usage(analysis))), value_text(bottlenecks),
                     value_text(recommendations)));
    free(bottlenecks);
    free(recommendations);
    tally_clear(&all);
    tally_clear(&kernels);
    tally_clear(&copies);
}

const struct table_definition TABLE_profile_analysis = {
    "profile_analysis", "One row for each session.", TABLE_COLUMNS(PROFILE_ANALYSIS),
    .compute = compute_profile_analysis};

static const struct column SESSION_SUMMARY[] = {
    SESSION_COLUMN,
    {"rank", COLUMN_INTEGER, "rank", "Its rank in a distributed job"},
    {"host", COLUMN_TEXT, "host", "The machine's name"},
    {"pid", COLUMN_INTEGER, "pid", "The process id"},
    {"operations", COLUMN_COUNT, "operations", "How many pass the filters"},
    {"steps", COLUMN_COUNT, "steps", "How many steady steps were found"},
    {"step_ns", COLUMN_NS, "step", "Their mean length"},
    {"span_ns", COLUMN_NS, "span", "Of the steady state: the mean of the devices that matter"},
    {"busy_share", COLUMN_SHARE, "busy", "The share of that in which they were busy, 0 to 1"},
    {"first_rule", COLUMN_TEXT, "fix first", "The rule of its first finding"},
};

static void compute_session_summary(struct analysis *analysis, struct table *table) {
    const struct steps *steps = analysis_steps(analysis);
    const finding_list *findings = findings_of(analysis);
    struct device_usage mean = usage_mean(analysis_steady_usage(analysis));
    table_add(table,
              VALUES(value_integer(analysis->rank), value_text(analysis->host),
                     value_integer(analysis->pid),
                     value_integer(totals_calls(analysis_totals(analysis))),
                     value_id((int64_t)steps->steady_count), value_rounded(steps_mean_ns(steps)),
                     value_integer(mean.operations ? mean.span_ns : UNKNOWN),
                     value_real(ratio_of((double)mean.busy_ns, (double)usage_observed_ns(&mean))),
                     value_text(findings->count ? findings->items[0].rule : NULL)));
}

const struct table_definition TABLE_session_summary = {
    "session_summary",
    "One row for each session, as a report on several shows it.",
    TABLE_COLUMNS(SESSION_SUMMARY),
    .compute = compute_session_summary,
    .title = "Sessions",
    .least_rows = 2};
