#include "analyzer/report/report.h"

#include "analyzer/report/notes.h"
#include "analyzer/report/verdict.h"

#include <string.h>

void report_add_section(struct report *report, const struct table_definition *definition,
                        struct table table, size_t most_rows) {
    struct section section = {definition, table, table.row_count - MIN(table.row_count, most_rows)};
    table_cut(&section.table, most_rows);
    if (table.row_count < MAX(definition->least_rows, 1)) {
        table_clear(&section.table);
        return;
    }
    for (size_t i = 0; i < section.table.cells.count; i++) {
        const struct value *cell = &section.table.cells.items[i];
        if (table.columns[i % table.column_count].type == COLUMN_NAME && cell->type == SQLITE_TEXT)
            abbreviations_add(&report->abbreviations, cell->bytes);
    }
    ARRAY_PUSH(report->sections, section);
}

/* Only the table of intervals follows --every, and it shows them all. */
static void add_sections(struct report *report, struct analysis *analysis, size_t most_rows) {
    const struct filter *filter = analysis->filter;
    struct filter whole = *filter;
    whole.every_ns = UNKNOWN;
    for (const struct table_definition *const *table = TABLES; *table; table++) {
        bool of_intervals = strcmp((*table)->name, "performance_snapshot") == 0;
        if (!(*table)->title || (*table)->job || (of_intervals && filter->every_ns == UNKNOWN))
            continue;
        analysis->filter = of_intervals ? filter : &whole;
        report_add_section(report, *table, registry_compute((*table)->name, analysis),
                           of_intervals ? SIZE_MAX : most_rows);
    }
    analysis->filter = filter;
}

struct report report_of_session(struct analysis *analysis, size_t most_rows) {
    struct report report = {0};
    const finding_list *findings = findings_of(analysis);
    ARRAY_EACH (finding, *findings)
        ARRAY_PUSH(report.findings, finding_copy(finding));
    verdict_write(&report, analysis);
    notes_write(&report, analysis);
    abbreviations_copy(&report.abbreviations, &analysis->abbreviations);
    add_sections(&report, analysis, most_rows);
    return report;
}

void report_clear(struct report *report) {
    free(report->verdict);
    free(report->findings_note);
    ARRAY_FREE_WITH_ITEMS(report->breakdown);
    ARRAY_FREE_WITH_ITEMS(report->notes);
    findings_clear(&report->findings);
    ARRAY_EACH (section, report->sections)
        table_clear(&section->table);
    ARRAY_FREE(report->sections);
    abbreviations_clear(&report->abbreviations);
    *report = (struct report){0};
}
