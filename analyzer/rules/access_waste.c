#include "analyzer/rules/access_waste.h"

#include "analyzer/kernel/launch_fit.h"
#include "analyzer/rules/queries.sql.h"
#include "analyzer/tables/kernel_notes.h"

#include <math.h>

/* Below this ratio of actual to ideal, an access is only misaligned or ragged at its edges. */
#define WASTEFUL_RATIO 1.5

/* What a profile's launches in the steady state could save. */
struct saving {
    struct waste waste;
    double most_ns, share, floor_ns; /* For one launch. */
    double total_ns, name_total_ns;
    const struct operation *example;
};

double waste_stride_bytes(const struct ptx_site *line) {
    return line->stride_bytes == UNKNOWN ? NAN : fabs((double)line->stride_bytes);
}

static struct waste waste_of(const struct kernel_profile *profile, const struct waste_rule *rule) {
    struct waste waste = {.profile = profile};
    for (size_t i = 0; profile->estimate && i < profile->estimate->sites.count; i++) {
        const struct ptx_site *line = &profile->estimate->sites.items[i];
        if (line->kind != rule->load_kind && line->kind != rule->load_kind + 1)
            continue;
        waste.total += line->counts.actual;
        if (!line->counts.requests || line->counts.actual < WASTEFUL_RATIO * line->counts.ideal)
            continue;
        waste.excess += line->counts.actual - line->counts.ideal;
        waste.other_lines += waste.line != NULL;
        waste.line = waste.line ? waste.line : line;
    }
    if (!waste.line && profile->measured) {
        rule->measure(profile->measured, &waste);
        if (!(waste.total >= WASTEFUL_RATIO * (waste.total - waste.excess)))
            waste.excess = 0;
    }
    return waste;
}

/* A launch saves no more than its excess can cost, nor than the excess's share of its accesses;
 * and it cannot go through the roof. */
static struct saving saving_of(const struct kernel_profile *profile,
                               const struct waste_rule *rule) {
    struct saving saving = {.waste = waste_of(profile, rule)};
    if (!(saving.waste.excess > 0))
        return saving;
    const struct activity *activity = profile->launches.activity;
    const struct device_limits *device = &activity->device->limits;
    struct efficiency efficiency = efficiency_of(profile);
    double idle_factor = fmax((double)device->multiprocessors / launch_fit_of(activity).blocks, 1);
    bool is_counted = !saving.waste.line || !profile->estimate->out_of_steps;
    saving.most_ns = is_counted ? saving.waste.excess * rule->cost_ns(device) * idle_factor : NAN;
    saving.share = saving.waste.excess / saving.waste.total;
    saving.floor_ns = fmax(fmax(efficiency.compute_floor_ns, efficiency.memory_floor_ns), 0);
    return saving;
}

static void add_launches(const struct rule_context *context, struct saving *savings) {
    const struct profiles *profiles = analysis_kernel_profiles(context->analysis);
    for (size_t i = 0; i < context->operations.count; i++) {
        const struct operation *op = &context->operations.items[i];
        const struct kernel_profile *profile = profiles->by_site[op->site->index];
        if (!profile)
            continue;
        struct saving *saving = &savings[profile->index];
        double ns = (double)operation_running_ns(op);
        saving->total_ns +=
            fmax(fmin(fmin(saving->most_ns, saving->share * ns), ns - saving->floor_ns), 0);
        saving->example = op;
    }
}

static void open_evidence(const struct waste *waste, const char *kernel, char **evidence) {
    const struct ptx_site *line = waste->line;
    words_append(evidence, "In %s, ", kernel);
    if (!line)
        return;
    if (line->location.file)
        words_append(evidence, "line %u", line->location.line);
    if (line->location.file && line->kernel_location.line != line->location.line)
        words_append(evidence, " (called from line %u)", line->kernel_location.line);
    bool reads = line->kind == PTX_GLOBAL_LOAD || line->kind == PTX_SHARED_LOAD;
    words_append(evidence, "%sneighbouring threads %s %s ", line->location.file ? ": " : "",
                 line->atomic ? "update"
                 : reads      ? "read"
                              : "write",
                 line->target ? line->target : "memory");
}

static void report(struct rule_context *context, const struct waste_rule *rule,
                   const struct saving *saving) {
    const struct waste *waste = &saving->waste;
    const char *name = waste->profile->launches.activity->name;
    char *line = waste->line ? kernel_notes_source_line(waste->line->location) : NULL;
    struct finding finding = {.location = line ? line : memory_copy_text(name),
                              .is_kernel = !line,
                              .ceiling_ns = saving->name_total_ns,
                              .example = example_of(saving->example)};
    open_evidence(waste, rule_name(context, name), &finding.evidence);
    rule->describe(waste, &finding);
    if (waste->other_lines)
        words_append(&finding.evidence, " %s more of its accesses %s wasteful too.",
                     words_count((double)waste->other_lines).text,
                     waste->other_lines > 1 ? "are" : "is");
    if (waste->line)
        words_append(&finding.evidence, " Estimated from its PTX.");
    if (!line)
        words_append(&finding.recommendation, " Build with -lineinfo to see the source line.");
    finding.query = rule_query(
        context, SQL_EVIDENCE_WASTE, waste->line ? "kernel_lines" : "memory_access", name,
        !waste->line                         ? ""
        : rule->load_kind == PTX_GLOBAL_LOAD ? " AND operation LIKE 'global%'"
                                             : " AND operation LIKE 'shared%'");
    rule_report(context, finding);
}

void waste_report(struct rule_context *context, const struct waste_rule *rule) {
    struct analysis *analysis = context->analysis;
    if (!profiles_have_sources(analysis))
        return;
    const struct profiles *profiles = analysis_kernel_profiles(analysis);
    struct saving *savings = memory_zeroed(profiles->all.count, sizeof *savings);
    struct saving *by_name = memory_zeroed(analysis->names.count, sizeof *by_name);
    ARRAY_EACH (profile, profiles->all)
        savings[(*profile)->index] = saving_of(*profile, rule);
    add_launches(context, savings);
    for (const struct saving *saving = savings; saving < savings + profiles->all.count; saving++) {
        struct saving *best = &by_name[saving->waste.profile->launches.activity->by_name->index];
        double name_total_ns = best->name_total_ns + saving->total_ns;
        if (saving->total_ns > best->total_ns)
            *best = *saving;
        best->name_total_ns = name_total_ns;
    }
    for (size_t i = 0; i < analysis->names.count; i++)
        if (by_name[i].name_total_ns > 0)
            report(context, rule, &by_name[i]);
    free(savings);
    free(by_name);
}
