#include "analyzer/job/summary.h"

#include "analyzer/analysis/steps.h"
#include "analyzer/analysis/totals.h"
#include "analyzer/job/summary.sql.h"
#include "analyzer/report/notes.h"
#include "analyzer/report/verdict.h"
#include "analyzer/text/text.h"
#include "analyzer/text/words.h"
#include "schema/launcher.h"

#include <inttypes.h>
#include <string.h>

static char *gpu_models_of(struct analysis *analysis) {
    ARRAY(const char *) names = {0};
    const struct totals *totals = analysis_totals(analysis);
    ARRAY_EACH (shape, totals->shapes)
        if (shape->tally.calls && shape->activity->device->name)
            ARRAY_PUSH(names, shape->activity->device->name);
    char *models = text_join_distinct(names.items, names.count);
    ARRAY_FREE(names);
    return models;
}

static char *job_key_of(struct session *session) {
    static const char *const VARIABLES[] = {EACH_LAUNCHER_JOB_VARIABLE(LAUNCHER_NAME)};
    char *names = NULL, *key = NULL;
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        words_append(&names, " %s ", VARIABLES[i]);
    sqlite3_stmt *row = session_query(session, SQL_LAUNCH_KEY, VALUES(value_text(names)));
    if (session_step(session, row))
        key = memory_copy_text(column_text(row, 0));
    sqlite3_reset(row);
    free(names);
    return key;
}

static struct example typical_stretch(const struct analysis *analysis, const struct steps *steps) {
    if (!steps->steady_count)
        return (struct example){UNKNOWN, analysis->selection.start_ns, analysis->selection.end_ns};
    const struct step *step = &steps->list.items[steps->warm_up_count + steps->steady_count / 2];
    return (struct example){UNKNOWN, step->start_ns, step->end_ns};
}

static struct session_identity identity_of(struct analysis *analysis,
                                           const struct summary_detail *detail) {
    const finding_list *findings = findings_of(analysis);
    const struct steps *steps = analysis_steps(analysis);
    struct session_identity identity = {
        .id = memory_copy_text(analysis->id),
        .program = verdict_program_name(analysis->command, analysis->source),
        .subject = verdict_subject(analysis),
        .command = memory_copy_text(analysis->command),
        .host = memory_copy_text(analysis->host),
        .gpu_models = gpu_models_of(analysis),
        .job_key = job_key_of(analysis->session),
        .step_marker = memory_copy_text(detail->step.steps > 0 ? steps->marker : NULL),
        .rank = analysis->rank >= 0 && analysis->rank <= INT32_MAX ? analysis->rank : UNKNOWN,
        .world_size = analysis->world_size > 0 ? analysis->world_size : UNKNOWN,
        .lifetime = {analysis_unix_ns(analysis, analysis->lifetime.start_ns),
                     analysis_unix_ns(analysis, analysis->lifetime.end_ns)},
        .origin_ns = analysis->origin_ns,
        .typical = typical_stretch(analysis, steps),
        .operations = totals_calls(analysis_totals(analysis)),
        .steps = (int64_t)steps->list.count,
        .collectives = (int64_t)detail->collectives.count,
        .is_recorded = analysis->is_recorded,
        .is_clean = analysis->clean_exit != 0,
    };
    ARRAY_EACH (finding, *findings) {
        identity.has_critical_fault |= strcmp(finding->severity, "critical") == 0;
        identity.has_lost_work |=
            strcmp(finding->rule, "error") == 0 && strcmp(finding->severity, "high") == 0;
    }
    return identity;
}

struct summary summary_of(struct analysis *analysis) {
    struct summary summary = {
        .detail = {workload_of_run(analysis), workload_of_step(analysis), collectives_of(analysis)},
        .overview = registry_compute("session_summary", analysis),
    };
    summary.identity = identity_of(analysis, &summary.detail);
    const finding_list *findings = findings_of(analysis);
    ARRAY_EACH (finding, *findings)
        ARRAY_PUSH(summary.findings, finding_copy(finding));
    notes_add_stored(&summary.notes, analysis);
    metrics_merge(&summary.metrics, analysis_metrics(analysis));
    return summary;
}

void summary_detail_clear(struct summary_detail *detail) {
    workload_clear(&detail->run);
    workload_clear(&detail->step);
    ARRAY_FREE(detail->collectives);
}

void summary_clear(struct summary *summary) {
    identity_clear(&summary->identity);
    summary_detail_clear(&summary->detail);
    findings_clear(&summary->findings);
    ARRAY_FREE_WITH_ITEMS(summary->notes);
    table_clear(&summary->overview);
    metrics_clear(&summary->metrics);
    *summary = (struct summary){0};
}

bool identity_has_rank(const struct session_identity *identity) {
    return identity->rank != UNKNOWN && identity->world_size != 1;
}

char *identity_label(const struct session_identity *identity) {
    return identity_has_rank(identity) ? memory_format("rank %" PRId64, identity->rank)
                                       : memory_copy_text(identity->id);
}

struct session_identity identity_copy(const struct session_identity *identity) {
    struct session_identity copy = *identity;
#define COPY(field) copy.field = memory_copy_text(identity->field);
    EACH_IDENTITY_TEXT(COPY)
    return copy;
}

void identity_clear(struct session_identity *identity) {
#define FREE(field) free(identity->field);
    EACH_IDENTITY_TEXT(FREE)
    *identity = (struct session_identity){0};
}

bool identity_steps_agree(const struct session_identity *left,
                          const struct session_identity *right) {
    return left->step_marker && right->step_marker &&
           (strcmp(left->step_marker, right->step_marker) == 0 || left->steps == right->steps);
}
