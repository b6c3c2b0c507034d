#include "analyzer/render/formats.h"

#include "analyzer/render/json_report.sql.h"
#include "analyzer/render/rows.h"
#include "analyzer/tables/findings.h"
#include "analyzer/text/json.h"

static void write_texts(const char *key, const text_list *texts, FILE *out) {
    fprintf(out, ",\n\"%s\": [", key);
    ARRAY_EACH (text, *texts) {
        fputs(text == texts->items ? "" : ", ", out);
        json_write_text(out, *text);
    }
    fputc(']', out);
}

void json_print_words(const struct report *report, FILE *out) {
    fputs("\"verdict\": ", out);
    json_write_text(out, report->verdict);
    write_texts("breakdown", &report->breakdown, out);
    write_texts("notes", &report->notes, out);
}

void json_print_table(const char *name, const struct table *table, FILE *out) {
    fprintf(out, ",\n\"%s\": ", name);
    rows_write_table(table, ROWS_JSON, out);
}

/* A row for each operation is too much to hold, so the first few go straight out. */
static void write_operations(const struct rendering *rendering, struct analysis *analysis) {
    struct table table = registry_empty(registry_find("profiling_data"));
    struct row_writer writer = rows_begin(&table, ROWS_JSON, rendering->out);
    struct value most_rows = value_integer((int64_t)MIN(rendering->most_rows, INT64_MAX));
    table.session_id = analysis->id;
    table.sink = rows_sink;
    table.data = &writer;
    fputs(",\n\"profiling_data\": ", rendering->out);
    table_add_query(&table, analysis->session,
                    session_query(analysis->session, SQL_FIRST_OPERATIONS, VALUES(most_rows)));
    rows_end(&writer);
    bool is_cut = session_run(analysis->session, SQL_HAS_MORE_OPERATIONS, VALUES(most_rows)) == 1;
    fprintf(rendering->out, ",\n\"profiling_data_is_cut\": %s", is_cut ? "true" : "false");
}

static void add_session(struct rendering *rendering, struct analysis *analysis,
                        const struct report *report) {
    FILE *out = rendering->out;
    fputs(rendering->session_index ? ",\n{" : "{\"reports\": [\n{", out);
    json_print_words(report, out);
    for (const struct table_definition *const *definition = TABLES; *definition; definition++) {
        if ((*definition)->job || (*definition)->is_long)
            continue;
        struct table table = registry_compute((*definition)->name, analysis);
        json_print_table((*definition)->name, &table, out);
        table_clear(&table);
    }
    write_operations(rendering, analysis);
    fputc('}', out);
}

static void finish(struct rendering *rendering, struct job_result *result) {
    fputs("],\n", rendering->out);
    json_print_words(&result->report, rendering->out);
    struct table findings = registry_empty(registry_find("findings"));
    findings_add_rows(&findings, &result->report.findings);
    json_print_table("findings", &findings, rendering->out);
    table_clear(&findings);
    ARRAY_EACH (whole, result->tables)
        json_print_table(whole->definition->name, &whole->table, rendering->out);
    fputs("}\n", rendering->out);
}

const struct report_format FORMAT_json = {"json", 100, add_session, finish};
