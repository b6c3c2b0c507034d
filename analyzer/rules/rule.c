#include "analyzer/rules/rule.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MOST_OF_ONE_RULE = 3, LONGEST_PLACE = 76 };

static const struct {
    const char *name;
    void (*apply)(struct rule_context *context);
} RULES[] = {
#define ENTRY(name) {#name, rule_##name},
    EACH_RULE(ENTRY)};

void rule_report(struct rule_context *context, struct finding finding) {
    finding.rule = context->rule;
    bool is_repeat = false;
    ARRAY_EACH (known, *context->findings) {
        if (!known->is_kernel || !finding.is_kernel ||
            strcmp(known->location, finding.location) != 0)
            continue;
        is_repeat = true;
        if (finding.ceiling_ns > known->ceiling_ns) {
            struct finding smaller = *known;
            *known = finding;
            finding = smaller;
        }
    }
    if (is_repeat || finding.ceiling_ns < context->least_ns || finding.ceiling_ns <= 0)
        finding_clear(&finding);
    else
        ARRAY_PUSH(*context->findings, finding);
}

char *rule_query(const struct rule_context *context, const char *format, ...) {
    static const char MARK[] = "$session";
    sqlite3_str *template = sqlite3_str_new(NULL);
    char *id = memory_check(sqlite3_mprintf("%Q", context->analysis->id));
    for (const char *at = format; *at; at++) {
        if (strncmp(at, MARK, strlen(MARK)) != 0) {
            sqlite3_str_appendchar(template, 1, (char)(*at == '\n' ? ' ' : *at));
            continue;
        }
        for (const char *c = id; *c; c++)
            sqlite3_str_appendchar(template, *c == '%' ? 2 : 1, *c);
        at += strlen(MARK) - 1;
    }
    char *pattern = memory_check(sqlite3_str_finish(template));
    va_list arguments;
    va_start(arguments, format);
    char *filled = memory_check(sqlite3_vmprintf(pattern, arguments));
    va_end(arguments);
    char *query = memory_copy_text(filled);
    sqlite3_free(filled);
    sqlite3_free(pattern);
    sqlite3_free(id);
    return query;
}

const char *rule_name(const struct rule_context *context, const char *kernel_name) {
    return abbreviations_get(&context->analysis->abbreviations, kernel_name);
}

double rule_each_step(const struct rule_context *context, double total) {
    return total / (double)MAX(context->steps->steady_count, 1);
}

const char *rule_a_step(const struct rule_context *context) {
    return context->steps->steady_count ? " a step" : "";
}

const char *rule_severity(double share) {
    return share >= 0.2 ? "high" : share >= 0.05 ? "medium" : "low";
}

struct example example_of(const struct operation *operation) {
    return (struct example){operation->site->activity->device->number, operation->start_ns,
                            operation->end_ns};
}

static void complete(const struct rule_context *context, struct finding *finding, double scale) {
    finding->session_id = memory_copy_text(context->analysis->id);
    finding->origin_ns = context->analysis->origin_ns;
    if (finding->location_share > 0)
        words_append(&finding->where, "%s of it ", words_share(finding->location_share).text);
    if (finding->location) {
        char *place = abbreviate_path(finding->is_kernel ? rule_name(context, finding->location)
                                                         : finding->location,
                                      LONGEST_PLACE);
        words_append(&finding->where, "%s %s", finding->is_before ? "before" : "in", place);
        free(place);
    }
    if (isnan(finding->ceiling_ns)) {
        finding->share = NAN;
        finding->severity = finding->severity ? finding->severity : "critical";
        finding->headline = memory_format("%s severity", finding->severity);
        return;
    }
    finding->ceiling_ns = fmin(finding->ceiling_ns, context->span_ns);
    finding->share = finding->ceiling_ns / context->span_ns;
    finding->ceiling_ns *= scale;
    finding->severity = rule_severity(finding->share);
    finding->headline =
        memory_format("up to %s%s%s (%s)", scale > 1.01 ? "about " : "",
                      words_duration(rule_each_step(context, finding->ceiling_ns)).text,
                      rule_a_step(context), words_share(finding->share).text);
}

struct rule_context rule_context_of(struct analysis *analysis) {
    struct rule_context context = {analysis, analysis_steps(analysis),
                                   analysis_steady_usage(analysis),
                                   steps_steady_operations(analysis), .span_ns = 0};
    ARRAY_EACH (device, context.usage->devices)
        context.span_ns = fmax(context.span_ns, (double)usage_observed_ns(device));
    context.least_ns = RULE_LEAST_SHARE * context.span_ns;
    return context;
}

static void compute(struct analysis *analysis, void *value) {
    finding_list *all = value, found = {0};
    struct rule_context context = rule_context_of(analysis);
    context.findings = &found;
    double whole_ns = 0;
    ARRAY_EACH (device, context.usage->devices)
        whole_ns = fmax(whole_ns, (double)device->span_ns);
    bool is_sampled = analysis->timing == TIMING_SAMPLED;
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        context.rule = RULES[i].name;
        RULES[i].apply(&context);
        findings_rank(&found);
        for (size_t j = 0; j < MIN(found.count, MOST_OF_ONE_RULE); j++) {
            complete(&context, &found.items[j], is_sampled ? whole_ns / context.span_ns : 1);
            ARRAY_PUSH(*all, finding_copy(&found.items[j]));
        }
        findings_clear(&found);
    }
    findings_rank(all);
}

static void release(void *findings) {
    findings_clear(findings);
}

const finding_list *findings_of(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(finding_list), compute, release};
    return analysis_get(analysis, &PART);
}
