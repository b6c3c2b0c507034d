#include "analyzer/render/rows.h"

#include "analyzer/render/grid.h"
#include "analyzer/text/terminal.h"
#include "analyzer/text/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PAGE_ROWS = 1000 };

struct row_writer rows_begin(const struct table *table, enum row_format format, FILE *out) {
    return (struct row_writer){
        .format = format,
        .out = out,
        .json = format == ROWS_JSON ? json_open(out, JSON_SPACED) : NULL,
        .page = {.columns = table->columns, .column_count = table->column_count},
    };
}

struct row_writer rows_begin_json(const struct table *table, struct json *json) {
    return (struct row_writer){
        .format = ROWS_JSON,
        .json = json,
        .page = {.columns = table->columns, .column_count = table->column_count},
    };
}

static void write_json_value(const struct value *value, enum column_type type, struct json *json) {
    if (value->type == SQLITE_INTEGER) {
        /* A query may return INT64_MIN, which `json_integer` takes for UNKNOWN. */
        json_decimal(json, "%" PRId64, value->integer);
    } else if (value->type == SQLITE_FLOAT || value->type == SQLITE_NULL) {
        json_real(json, value_number(value));
    } else if (value->type == SQLITE_BLOB) {
        char *hex = grid_format(value, COLUMN_ANY);
        json_text(json, hex);
        free(hex);
    } else {
        (type == COLUMN_JSON ? json_embed : json_text)(json, value->bytes);
    }
}

static void write_json_row(const struct row_writer *writer, const struct value *row) {
    struct json *json = writer->json;
    if (!writer->count)
        json_begin_array(json);
    json_break_line(json, 2);
    json_begin_object(json);
    for (size_t i = 0; i < writer->page.column_count; i++) {
        const struct column *column = &writer->page.columns[i];
        write_json_value(&row[i], column->type, json_key(json, column->name));
    }
    json_end_object(json);
}

static void end_json_rows(const struct row_writer *writer) {
    if (writer->count)
        json_break_line(writer->json, 0);
    else
        json_begin_array(writer->json);
    json_end_array(writer->json);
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

static void write_csv_blob(const struct value *value, FILE *out) {
    char *hex = grid_format(value, COLUMN_ANY);
    fprintf(out, "\"%s\"", hex);
    free(hex);
}

static void write_csv_row(const struct row_writer *writer, const struct value *row) {
    for (size_t i = 0; i < writer->page.column_count; i++) {
        fputs(i ? "," : "", writer->out);
        if (!row || row[i].type == SQLITE_TEXT)
            write_csv_text(row ? row[i].bytes : writer->page.columns[i].name, writer->out);
        else if (row[i].type == SQLITE_BLOB)
            write_csv_blob(&row[i], writer->out);
        else if (row[i].type == SQLITE_INTEGER)
            fprintf(writer->out, "%" PRId64, row[i].integer);
        else if (isfinite(value_number(&row[i])))
            fputs(words_exact(value_number(&row[i])).text, writer->out);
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
        end_json_rows(writer);
    else if (writer->format == ROWS_TABLE)
        print_page(writer);
    else if (!writer->count)
        write_csv_row(writer, NULL);
    rows_abandon(writer);
}

void rows_abandon(struct row_writer *writer) {
    if (writer->out)
        json_close(writer->json);
    writer->json = NULL;
    table_clear(&writer->page);
}

void rows_sink(const struct table *table, const struct value *row, void *writer) {
    (void)table;
    rows_write(writer, row);
}

static void write_all(struct row_writer writer, const struct table *table) {
    for (size_t i = 0; i < table->row_count; i++)
        rows_write(&writer, table_row(table, i));
    rows_end(&writer);
}

void rows_write_table(const struct table *table, enum row_format format, FILE *out) {
    write_all(rows_begin(table, format, out), table);
}

void rows_write_json_table(const struct table *table, struct json *json) {
    write_all(rows_begin_json(table, json), table);
}
