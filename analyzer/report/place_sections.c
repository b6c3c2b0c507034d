#include "analyzer/report/place_sections.h"

#include "analyzer/tables/place_time.h"
#include "analyzer/text/text.h"
#include "analyzer/text/words.h"

#include <math.h>
#include <string.h>

#define LEAST_SHARE 0.01

/* Up to this many rows are meant to be read whole, so none of them should be trivial. */
enum { BRIEF_ROWS = 5 };

enum { SHAPES_WIDTH = 26 };

/* A C++ program launches each kernel from a line or two, so its lines would repeat its kernels. */
static bool is_python(const char *file) {
    const char *suffix = strrchr(file, '.');
    return *file == '<' || !suffix || strchr(suffix, '/') || text_starts_with(suffix, ".py") ||
           strcmp(suffix, ".ipynb") == 0;
}

bool place_sections_may_be_wanted(const struct trace *trace) {
    ARRAY_EACH (site, trace->sites) {
        const struct caller *caller = (*site)->caller;
        if (caller && (caller->operator_name || (caller->file && is_python(caller->file))))
            return true;
    }
    return false;
}

static bool is_wanted(const struct place_times *times, enum place_kind kind) {
    double named_ns = 0, all_ns = 0;
    MAP_EACH (const struct place_time, row, &times->rows) {
        if (row->kind == kind && row->name && (kind == PLACE_OF_OPERATOR || is_python(row->name)))
            named_ns += (double)row->amounts.gpu_ns;
        all_ns += row->kind == PLACE_OF_LINE ? (double)row->amounts.gpu_ns : 0;
    }
    return named_ns > all_ns * (kind == PLACE_OF_PACKAGE_LINE ? 0.5 : 0.1);
}

static struct value *cell_at(const struct table *table, size_t row, const char *column) {
    return &table->cells.items[row * table->column_count + table_column(table, column)];
}

static double cell(const struct table *table, size_t row, const char *column) {
    return value_number(cell_at(table, row, column));
}

static bool is_telling(const struct table *table, size_t row, const char *column, bool is_brief) {
    double value = cell(table, row, column);
    /* An operator's calls say enough in a brief report, and its name needs the room. */
    if (is_brief && strcmp(column, "operations") == 0 &&
        strcmp(table->columns[1].name, "operator") == 0)
        return cell_at(table, row, "operator")->type != SQLITE_NULL &&
               !(cell(table, row, "calls") > 0);
    if (strcmp(column, "steady_idle_ns") == 0)
        return value > LEAST_SHARE * fmax(cell(table, row, "gpu_ns"), 0);
    return strcmp(column, "gpu_low_ns") == 0 ? value < 0.8 * cell(table, row, "gpu_ns") : value > 0;
}

static struct table table_of(const struct table_definition *definition,
                             const struct place_times *times, enum place_kind kind) {
    struct table table = definition_empty_table(definition);
    place_time_add_rows(&table, times, kind);
    return table;
}

/* Where the time is spread over many shapes, the operators as wholes say more. */
static void pool_shapes(const struct table_definition *definition, const struct place_times *times,
                        size_t rows, struct table *table) {
    double share = 0;
    for (size_t row = 0; row < MIN(rows, table->row_count); row++)
        share += cell(table, row, "share");
    if (rows >= table->row_count || share >= 2.0 / 3)
        return;
    struct place_times pooled = {0};
    MAP_EACH (const struct place_time, row, &times->rows) {
        struct place_time whole = *row;
        whole.detail = NULL;
        place_times_add(&pooled, &whole);
    }
    table_clear(table);
    *table = table_of(definition, &pooled, PLACE_OF_OPERATOR);
    place_times_clear(&pooled);
}

/* Of the first `rows`, those that keep their places against later lines that leave the GPU idle. */
static size_t rows_not_outweighed(const struct table *table, size_t rows, size_t most) {
    for (rows = MIN(rows, most); rows > 1; rows--) {
        double ns = cell(table, rows - 1, "gpu_ns") + cell(table, rows - 1, "steady_idle_ns");
        size_t heavier = 0;
        for (size_t row = rows; row < table->row_count; row++)
            heavier += cell(table, row, "steady_idle_ns") > ns;
        if (heavier <= most - rows)
            break;
    }
    return rows;
}

/* After the lines with a real share of the GPU's time come those that leave it idle. */
static size_t choose_rows(struct table *table, size_t most, bool by_idle_time) {
    size_t rows = 0;
    while (rows < table->row_count && cell(table, rows, "share") >= LEAST_SHARE)
        rows++;
    if (by_idle_time && most <= BRIEF_ROWS) {
        double all_ns = 0;
        for (size_t row = 0; row < table->row_count; row++) {
            if (row >= rows && cell_at(table, row, "location")->type == SQLITE_NULL)
                *cell_at(table, row, "steady_idle_ns") = value_integer(UNKNOWN);
            all_ns +=
                fmax(cell(table, row, "gpu_ns"), 0) + fmax(cell(table, row, "steady_idle_ns"), 0);
        }
        rows = rows_not_outweighed(table, rows, most);
        table_sort(table, rows, "steady_idle_ns");
        while (rows < table->row_count &&
               cell(table, rows, "steady_idle_ns") >= LEAST_SHARE * all_ns)
            rows++;
    }
    return MIN(most, rows && most <= BRIEF_ROWS ? rows : table->row_count);
}

/* "[[8, 12], [], [12]]" becomes "8x12, 12". NULL if no input has a size. */
static char *brief_shapes(const char *shapes) {
    char *brief = NULL;
    bool opens = true;
    for (const char *at = shapes; *at;) {
        size_t length = strcspn(at, "[], ");
        if (length)
            words_append(&brief, "%s%.*s", !brief ? "" : opens ? ", " : "x", (int)length, at);
        opens = !length && (opens || *at == '[' || *at == ']');
        at += MAX(length, 1);
    }
    return brief;
}

/* Drops whole inputs from the end, so that the operator's name keeps its room. */
static void cut_shapes(char **brief) {
    char *comma = NULL;
    for (char *at = *brief; (at = strchr(at, ',')) && (!comma || at - *brief + 4 <= SHAPES_WIDTH);)
        comma = at++;
    if (comma && strlen(*brief) > SHAPES_WIDTH) {
        *comma = '\0';
        words_append(brief, ", ..");
    }
}

static void shorten_shapes(struct table *table, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        struct value *value = cell_at(table, row, "shapes");
        if (value->type != SQLITE_TEXT)
            continue;
        char *brief = brief_shapes(value->bytes);
        if (brief && rows <= BRIEF_ROWS)
            cut_shapes(&brief);
        free((char *)value->bytes);
        *value = brief ? value_text(brief) : value_integer(UNKNOWN);
    }
}

static void choose_cells(struct table *table, size_t rows, bool is_observed, bool is_brief) {
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const char *none = strcmp(column->name, "location") == 0   ? "(no line)"
                           : strcmp(column->name, "operator") == 0 ? "(no operator)"
                                                                   : NULL;
        bool is_shown = column->type == COLUMN_TEXT || !column->heading;
        for (size_t row = 0; row < rows && !is_shown; row++)
            is_shown = is_telling(table, row, column->name, is_brief) &&
                       (is_observed || strcmp(column->name, "steady_idle_ns") != 0);
        for (size_t row = 0; row < rows; row++) {
            struct value *value = &table->cells.items[row * table->column_count + i];
            if (!is_shown)
                *value = value_integer(UNKNOWN);
            else if (none && value->type == SQLITE_NULL)
                *value = value_text(memory_copy_text(none));
        }
    }
}

bool place_sections_are_brief(size_t most_rows) {
    return place_sections_rows(most_rows) <= BRIEF_ROWS;
}

bool place_sections_add(struct report *report,
                        const struct table_definition *const definitions[PLACE_KINDS],
                        const struct place_times *times, size_t most_rows, bool is_observed) {
    size_t before = report->sections.count, most = place_sections_rows(most_rows);
    for (enum place_kind kind = 0; kind < PLACE_KINDS; kind++) {
        if (!is_wanted(times, kind))
            continue;
        struct table table = table_of(definitions[kind], times, kind);
        if (kind == PLACE_OF_OPERATOR)
            pool_shapes(definitions[kind], times, most, &table);
        size_t rows = choose_rows(&table, most, is_observed && kind != PLACE_OF_OPERATOR);
        if (kind == PLACE_OF_OPERATOR)
            shorten_shapes(&table, rows);
        choose_cells(&table, rows, is_observed, most <= BRIEF_ROWS);
        report_add_section(report, definitions[kind], table, rows);
    }
    return report->sections.count > before;
}
