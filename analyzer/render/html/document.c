#include "analyzer/render/html/document.h"

#include "analyzer/render/grid.h"
#include "analyzer/text/json.h"
#include "analyzer/text/terminal.h"
#include "analyzer/timeline/histograms.h"

#include <inttypes.h>
#include <string.h>

/* Longer names are cut in the middle, so that no one name can fill the file. */
enum { LONGEST_TEXT = 8192 };

void document_write_text(FILE *out, const char *text) {
    char *cut = text ? abbreviate_middle(text, LONGEST_TEXT) : NULL;
    char *safe = cut ? terminal_escape(cut) : NULL;
    json_write_text(out, safe);
    free(safe);
    free(cut);
}

void document_write_lines(FILE *out, const char *text) {
    char *copy = memory_copy_text(text), *rest = copy;
    fputc('[', out);
    while (rest) {
        document_write_text(out, strsep(&rest, "\n"));
        fputs(rest ? "," : "", out);
    }
    fputc(']', out);
    free(copy);
}

void document_write_integer(FILE *out, int64_t integer) {
    if (integer == UNKNOWN)
        fputs("null", out);
    else
        fprintf(out, "%" PRId64, integer);
}

static void write_member(FILE *out, const char *key, const char *text) {
    fprintf(out, "\"%s\":", key);
    document_write_text(out, text);
    fputc(',', out);
}

static void write_texts(FILE *out, const char *key, const text_list *texts) {
    fprintf(out, ",\"%s\":[", key);
    ARRAY_EACH (text, *texts) {
        fputs(text == texts->items ? "" : ",", out);
        document_write_text(out, *text);
    }
    fputc(']', out);
}

static void write_finding(FILE *out, const struct finding *finding, const int64_t *starts_ns,
                          size_t session_number) {
    const struct example *example = &finding->example;
    fputc('{', out);
    write_member(out, "rule", finding->rule);
    write_member(out, "severity", finding->severity);
    write_member(out, "headline", finding->headline);
    write_member(out, "where", finding->where);
    write_member(out, "evidence", finding->evidence);
    write_member(out, "fix", finding->recommendation);
    fputs("\"query\":", out);
    document_write_lines(out, finding->query);
    if (session_number)
        fprintf(out, ",\"session\":%zu", session_number - 1);
    if (session_number && example->start_ns != UNKNOWN) {
        int64_t origin_ns = starts_ns[session_number - 1];
        fprintf(out, ",\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"device\":",
                example->start_ns - origin_ns, MAX(example->end_ns, example->start_ns) - origin_ns);
        document_write_integer(out, example->device);
    }
    fputc('}', out);
}

void document_write_words(FILE *out, const struct report *report, const int64_t *starts_ns,
                          size_t session_number) {
    write_member(out, "verdict", report->verdict);
    write_member(out, "findingsNote", report->findings_note);
    fputs("\"findings\":[", out);
    ARRAY_EACH (finding, report->findings) {
        fputs(finding == report->findings.items ? "" : ",", out);
        write_finding(out, finding, starts_ns,
                      session_number ? session_number : finding->session_number);
    }
    fputc(']', out);
    write_texts(out, "breakdown", &report->breakdown);
    write_texts(out, "notes", &report->notes);
}

struct writer {
    FILE *out;
    struct abbreviations abbreviations;
    size_t most_rows;
};

/* What is shown, and then what it sorts by or stands for. */
static void write_cell(struct writer *writer, const struct value *value, enum column_type type) {
    FILE *out = writer->out;
    if (value->type == SQLITE_NULL) {
        fputs("null", out);
        return;
    }
    char *text = grid_format(value, type);
    fputc('[', out);
    if (type == COLUMN_NAME) {
        document_write_text(out, abbreviations_get(&writer->abbreviations, text));
        fputc(',', out);
    }
    document_write_text(out, text);
    if (value->type == SQLITE_INTEGER || value->type == SQLITE_FLOAT) {
        fputc(',', out);
        json_write_real(out, value_number(value));
    }
    fputc(']', out);
    free(text);
}

static void write_integers(FILE *out, const int64_t *integers, size_t count) {
    fputc('[', out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? "," : "", integers[i]);
    fputc(']', out);
}

static void write_histograms(FILE *out, const struct table *kernels, size_t rows,
                             struct analysis *analysis) {
    size_t column = table_column(kernels, "kernel_name");
    fputs(",\"histograms\":[", out);
    for (size_t row = 0; row < rows; row++) {
        const struct value *name = &table_row(kernels, row)[column];
        const struct histogram *histogram =
            name->type == SQLITE_TEXT ? histogram_of_kernel(analysis, name->bytes) : NULL;
        fprintf(out, "%s%s", row ? "," : "", histogram ? "{\"counts\":" : "null");
        if (!histogram)
            continue;
        write_integers(out, histogram->counts, histogram->bin_count);
        fputs(",\"edges\":", out);
        write_integers(out, histogram->edges_ns, histogram->bin_count + 1);
        fputc('}', out);
    }
    fputc(']', out);
}

/* Leaves the object open, and returns how many rows it has. The session's id is left out. */
static size_t begin_section(struct writer *writer, const struct section *section) {
    FILE *out = writer->out;
    const struct table *table = &section->table;
    size_t rows = MIN(table->row_count, writer->most_rows);
    fputc('{', out);
    write_member(out, "name", section->definition->name);
    write_member(out, "title", section->definition->title);
    fprintf(out, "\"omitted\":%zu,\"columns\":[", section->omitted_rows + table->row_count - rows);
    size_t first = table->columns->heading ? 0 : 1;
    for (size_t i = first; rows && i < table->column_count; i++) {
        fputs(i > first ? ",{" : "{", out);
        write_member(out, "name", table->columns[i].name);
        write_member(out, "heading", table->columns[i].heading);
        write_member(out, "description", table->columns[i].description);
        fprintf(out, "\"isKernel\":%d}", table->columns[i].type == COLUMN_NAME);
    }
    fputs("],\"rows\":[", out);
    for (size_t row = 0; row < rows; row++) {
        fputs(row ? ",[" : "[", out);
        for (size_t i = first; i < table->column_count; i++) {
            fputs(i > first ? "," : "", out);
            write_cell(writer, &table_row(table, row)[i], table->columns[i].type);
        }
        fputc(']', out);
    }
    fputc(']', out);
    return rows;
}

static void write_shapes(struct writer *writer, struct analysis *analysis) {
    struct section shapes = {registry_find("kernel_shapes"),
                             registry_compute("kernel_shapes", analysis), 0};
    fputc(',', writer->out);
    begin_section(writer, &shapes);
    fputc('}', writer->out);
    table_clear(&shapes.table);
}

void document_write_sections(FILE *out, const struct report *report, struct analysis *analysis,
                             size_t most_rows) {
    struct writer writer = {.out = out, .most_rows = most_rows};
    abbreviations_copy(&writer.abbreviations, &report->abbreviations);
    fputs("\"sections\":[", out);
    ARRAY_EACH (section, report->sections) {
        bool of_kernels = analysis && section->definition == registry_find("kernel_statistics");
        fputs(section == report->sections.items ? "" : ",", out);
        size_t rows = begin_section(&writer, section);
        if (of_kernels)
            write_histograms(out, &section->table, rows, analysis);
        fputc('}', out);
        if (of_kernels)
            write_shapes(&writer, analysis);
    }
    fputc(']', out);
    abbreviations_clear(&writer.abbreviations);
}
