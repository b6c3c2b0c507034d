#include "analyzer/tables/findings.h"

#include "analyzer/job/survey.h"

static const struct column COLUMNS[] = {
    SESSION_COLUMN,
    {"rank", COLUMN_INTEGER, NULL, "1 is the one to fix first"},
    {"rule", COLUMN_TEXT, NULL, "One of the [rules](findings.md)"},
    {"severity", COLUMN_TEXT, NULL, "`critical`, `high`, `medium` or `low`"},
    {"location", COLUMN_TEXT, NULL, "A kernel, range or source line"},
    {"ceiling_ms", COLUMN_MS, NULL, "The most wall time that the fix could save, over the run"},
    {"evidence", COLUMN_TEXT, NULL, "The numbers"},
    {"recommendation", COLUMN_TEXT, NULL, "What to change"},
    {"query", COLUMN_TEXT, NULL, "SQL for `warpline sql` that shows the evidence"},
    {"device", COLUMN_INTEGER, NULL, "Where a typical or the worst case ran"},
    {"start_ns", COLUMN_INTEGER, NULL, "When it began, on the clock of `profiling_data`"},
    {"end_ns", COLUMN_INTEGER, NULL, "When it ended"},
};

void findings_add_rows(struct table *table, const finding_list *findings) {
    ARRAY_EACH (f, *findings) {
        table->session_id = f->session_id;
        table_add(table,
                  VALUES(value_integer(f - findings->items + 1), value_text(f->rule),
                         value_text(f->severity), value_text(f->location), value_ms(f->ceiling_ns),
                         value_text(f->evidence), value_text(f->recommendation),
                         value_text(f->query), value_integer(f->example.device),
                         value_integer(moment_shifted(f->example.start_ns, f->origin_ns)),
                         value_integer(moment_shifted(f->example.end_ns, f->origin_ns))));
    }
    table->session_id = NULL;
}

static void compute_findings(struct analysis *analysis, struct table *table) {
    findings_add_rows(table, findings_of(analysis));
}

static void add_job_findings(const struct survey *survey, struct table *table) {
    findings_add_rows(table, &survey->findings);
}

const struct table_definition TABLE_findings = {
    "findings", "One row for each thing worth fixing. Ceilings overlap, so they do not add up.",
    TABLE_COLUMNS(COLUMNS), .compute = compute_findings, .job_rows = add_job_findings};
