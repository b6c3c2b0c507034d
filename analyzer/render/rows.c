#include "analyzer/render/rows.h"

#include "analyzer/render/grid.h"
#include "analyzer/text/json.h"
#include "analyzer/text/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PAGE_ROWS = 1000 };

struct row_writer rows_begin(const struct table *table, enum row_format format, FILE *out) {
    return (struct row_writer){
        format, out, {.columns = table->columns, .column_count = table->column_count}, 0};
}

static void write_json_value(const struct value *value, enum column_type type, FILE *out) {
    if (value->type == SQLITE_INTEGER) {
        fprintf(out, "%" PRId64, value->integer);
    } else if (value->type == SQLITE_FLOAT || value->type == SQLITE_NULL) {
        json_write_real(out, value_number(value));
    } else if (value->type == SQLITE_BLOB) {
        char *hex = grid_format(value, COLUMN_ANY);
        json_write_text(out, hex);
        free(hex);
    } else {
        (type == COLUMN_JSON ? json_write_embedded : json_write_text)(out, value->bytes);
    }
}

static void write_json_row(const struct row_writer *writer, const struct value *row) {
    fputs(writer->count ? ",\n  {" : "[\n  {", writer->out);
    for (size_t i = 0; i < writer->page.column_count; i++) {
        fputs(i ? ", " : "", writer->out);
        json_write_text(writer->out, writer->page.columns[i].name);
        fputs(": ", writer->out);
        write_json_value(&row[i], writer->page.columns[i].type, writer->out);
    }
    fputc('}', writer->out);
}

static void write_csv_text(const char *text, FILE *out) {
    char *safe = terminal_escape(text);
    bool is_formula = safe[0] && strchr("=+-@", safe[0]);
    bool quoted = !safe[0] || is_formula || strpbrk(safe, "\",");
    fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
    for (const char *at = safe; *at; at++) {
        if (*at == '"')
            fputc_unlocked('"', out);
        fputc_unlocked(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
    free(safe);
}

static void write_csv_row(const struct row_writer *writer, const struct value *row) {
    for (size_t i = 0; i < writer->page.column_count; i++) {
        fputs(i ? "," : "", writer->out);
        if (!row || row[i].type == SQLITE_TEXT)
            write_csv_text(row ? row[i].bytes : writer->page.columns[i].name, writer->out);
        else if (row[i].type == SQLITE_BLOB || isfinite(value_number(&row[i])))
            write_json_value(&row[i], COLUMN_ANY, writer->out);
    }
    fputc('\n', writer->out);
}

static void print_page(struct row_writer *writer) {
    struct grid grid = grid_of(&writer->page, NULL);
    fputs(writer->count > PAGE_ROWS ? "\n" : "", writer->out);
    for (size_t line = 0; line < grid.line_count; line++)
        grid_print_line(&grid, line, "", "  ", "", writer->out);
    grid_clear(&grid);
    table_clear(&writer->page);
}

void rows_write(struct row_writer *writer, const struct value *row) {
    if (writer->format == ROWS_JSON) {
        write_json_row(writer, row);
    } else if (writer->format == ROWS_CSV) {
        if (!writer->count)
            write_csv_row(writer, NULL);
        write_csv_row(writer, row);
    } else {
        if (writer->page.row_count == PAGE_ROWS)
            print_page(writer);
        table_add_row(&writer->page, row);
    }
    writer->count++;
}

void rows_end(struct row_writer *writer) {
    if (writer->format == ROWS_JSON)
        fputs(writer->count ? "\n]" : "[]", writer->out);
    else if (writer->format == ROWS_TABLE)
        print_page(writer);
    else if (!writer->count)
        write_csv_row(writer, NULL);
}

void rows_sink(const struct table *table, const struct value *row, void *writer) {
    (void)table;
    rows_write(writer, row);
}

void rows_write_table(const struct table *table, enum row_format format, FILE *out) {
    struct row_writer writer = rows_begin(table, format, out);
    for (size_t i = 0; i < table->row_count; i++)
        rows_write(&writer, table_row(table, i));
    rows_end(&writer);
}
