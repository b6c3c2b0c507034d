/* The half of ncu.h that knows rows and columns. */
#include "analyzer/import/ncu/ncu.h"

#include "analyzer/import/ncu/ncu.sql.h"
#include "analyzer/import/ncu/ncu_metric.h"
#include "analyzer/import/read/csv.h"
#include "analyzer/import/read/local_number.h"
#include "support/hash.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Those before SECTION tell one launch from another. A summary has no ID, and gives an average. */
enum column {
    ID,
    PID,
    HOST,
    KERNEL,
    GRID,
    BLOCK,
    DEVICE,
    SECTION,
    PROGRAM,
    CAPABILITY,
    METRIC,
    UNIT,
    VALUE,
    AVERAGE,
    ADVICE,
    COLUMNS
};

static const char *const TITLES[COLUMNS] = {
    "ID",          "Process ID",  "Host Name",    "Kernel Name",  "Grid Size",
    "Block Size",  "Device",      "Section Name", "Process Name", "CC",
    "Metric Name", "Metric Unit", "Metric Value", "Average",      "Rule Description",
};

static const char DELIMITERS[] = ",;\t|";
static const size_t ABSENT = SIZE_MAX;

/* A column of the raw page, which has a row for each launch under a row of units. */
struct metric_column {
    size_t index;
    char *name, *unit;
};

struct reader {
    struct csv csv;
    struct stage *stage;
    size_t columns[COLUMNS], width;
    ARRAY(struct metric_column) metrics;
    bool has_units;
    int64_t headers;
    struct map launches; /* hash of the telling cells -> id */
    unsigned marks;
    char *complaint; /* The first of ncu's own error messages. */
};

/* "Kernel Name" may be respelled by a spreadsheet or a data frame: kernel_name, Kernel.Name. */
static bool starts_with_title(const char *text, const char *title) {
    for (; *title; text++, title++)
        if (tolower((unsigned char)*text) != tolower(*title) &&
            (*title != ' ' || (*text != '_' && *text != '.')))
            return false;
    return true;
}

static bool is_title(const char *text, const char *title) {
    return starts_with_title(text, title) && !text[strlen(title)];
}

/* The delimiter of a line that holds the title of the kernel's column, or 0. */
static char header_delimiter(const char *line, size_t length) {
    size_t title_length = strlen(TITLES[KERNEL]);
    for (size_t i = 0; i + title_length <= length; i++) {
        if (!starts_with_title(line + i, TITLES[KERNEL]))
            continue;
        size_t before = i, after = i + title_length + strspn(line + i + title_length, "\" ");
        while (before && (line[before - 1] == '"' || line[before - 1] == ' '))
            before--;
        char left = (char)(before ? line[before - 1] : 0);
        char right = (char)(after < length ? line[after] : 0);
        char delimiter = (char)(right ? right : left);
        if (delimiter && strchr(DELIMITERS, delimiter) && (!left || left == delimiter))
            return delimiter;
    }
    return 0;
}

bool ncu_recognise(const struct input *input) {
    const char *start = input->bytes + strspn(input->bytes, " \t\r\n");
    bool opens_json =
        *start == '{' || (*start == '[' && start[1 + strspn(start + 1, " \t\r\n")] == '{');
    for (const char *line = input->bytes; line < input->bytes + input->size;) {
        size_t length = strcspn(line, "\r\n");
        if (strncmp(line, "==PROF==", 8) == 0 || strncmp(line, "==ERROR==", 9) == 0 ||
            (!opens_json && header_delimiter(line, length)))
            return true;
        line += length + 1;
    }
    return false;
}

static const char *cell(const struct reader *reader, enum column column) {
    return csv_cell(&reader->csv, reader->columns[column]);
}

static void forget_metrics(struct reader *reader) {
    ARRAY_EACH (metric, reader->metrics) {
        free(metric->name);
        free(metric->unit);
    }
    ARRAY_FREE(reader->metrics);
}

static bool fail_at_row(const struct reader *reader, const char *cause, struct error *error) {
    return error_set(error, "%s: line %lld: %s", reader->csv.input->path,
                     (long long)reader->csv.line, cause);
}

static bool take_header(struct reader *reader, struct error *error) {
    forget_metrics(reader);
    reader->headers++;
    reader->has_units = false;
    reader->width = reader->csv.cells.count;
    for (size_t column = 0; column < COLUMNS; column++)
        reader->columns[column] = ABSENT;
    for (size_t index = 0; index < reader->width; index++) {
        const char *title = csv_cell(&reader->csv, index);
        size_t column = 0;
        while (column < COLUMNS && !is_title(title, TITLES[column]))
            column++;
        if (column < COLUMNS)
            reader->columns[column] = index;
        else if (strchr(title, '_') && !strchr(title, ' '))
            ARRAY_PUSH(reader->metrics,
                       (struct metric_column){index, ncu_metric_name(title, ""), NULL});
    }
    if (reader->columns[VALUE] == ABSENT)
        reader->columns[VALUE] = reader->columns[AVERAGE];
    bool details = reader->columns[METRIC] != ABSENT && reader->columns[VALUE] != ABSENT;
    if (details && reader->columns[UNIT] == ABSENT)
        return fail_at_row(reader, "the header lacks the column \"Metric Unit\"", error);
    if (details)
        forget_metrics(reader);
    return details || reader->metrics.count ||
           fail_at_row(reader, "the header names no metrics; export with ncu --csv --page raw",
                       error);
}

/* Ids and pids are whole, so a separator in one is between thousands, but for a ".0" at its end. */
static int64_t whole_cell(const struct reader *reader, enum column column) {
    const char *text = cell(reader, column);
    double value = NAN;
    bool read = local_number_read(text, strchr(text, '.') ? MARK_COMMA : MARK_POINT, 0, &value) ==
                NUMBER_READ;
    return read && value >= 0 && value <= INT32_MAX ? (int64_t)value : UNKNOWN;
}

static int64_t launch_of_row(struct reader *reader) {
    uint64_t key = reader->headers;
    for (enum column column = ID; column < SECTION; column++)
        key = hash_bytes(key, cell(reader, column), strlen(cell(reader, column)));
    /* With nothing to tell them apart, rows of the raw page are still one launch each. */
    if (reader->metrics.count)
        key += reader->columns[ID] == ABSENT ? reader->csv.line : 0;
    int64_t *id = memory_check(map_put(&reader->launches, &key, sizeof key, sizeof *id, NULL));
    if (*id)
        return *id;
    int64_t pid = whole_cell(reader, PID);
    const char *host = cell(reader, HOST);
    int64_t process_key = (int64_t)(hash_bytes(pid, host, strlen(host)) >> 1);
    struct staged_process *process = stage_process(reader->stage, process_key);
    process->pid = pid;
    stage_set_text(&process->command, cell(reader, PROGRAM));
    stage_set_text(&process->host, host);
    *id = session_insert(
        reader->stage->store, "ncu_launches",
        VALUES(value_id(0), value_integer(process_key), value_text(cell(reader, KERNEL)),
               value_integer(whole_cell(reader, DEVICE)), value_text(cell(reader, GRID)),
               value_text(cell(reader, BLOCK)), value_text(cell(reader, CAPABILITY))));
    return *id;
}

/* A value may be followed by its instances: "96 (32; 64)". */
static void add_cell(struct reader *reader, int64_t launch, const char *metric, const char *unit,
                     const char *text) {
    size_t length = strlen(text);
    if (isdigit((unsigned char)*text) && strstr(text, " ("))
        length = strstr(text, " (") - text;
    if (!length || *text == '(')
        return;
    char *value = memory_check(strndup(text, length));
    reader->marks |= local_number_mark(value);
    session_insert(reader->stage->store, "ncu_cells",
                   VALUES(value_id(launch), value_text(metric), value_text(unit ? unit : ""),
                          value_text(value), value_integer(reader->csv.line)));
    free(value);
}

/* The details page has these counts only in the words of its advice. */
static void add_advice(struct reader *reader, int64_t launch) {
    static const char *const COUNTS[][2] = {
        {"sectors", "memory_l2_theoretical_sectors_global"},
        {"wavefronts", "memory_l1_wavefronts_shared"},
    };
    const char *words = strstr(cell(reader, ADVICE), "a total of ");
    char excess[16], unit[16], total[16];
    if (!words || sscanf(words, "a total of %15[0-9] excessive %15s (%*s of the total %15[0-9] ",
                         excess, unit, total) != 3)
        return;
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        if (strcmp(unit, COUNTS[i][0]) != 0)
            continue;
        char *metric = memory_format("%s_ideal", COUNTS[i][1]);
        char *ideal = memory_format("%lld", strtoll(total, NULL, 10) - strtoll(excess, NULL, 10));
        add_cell(reader, launch, COUNTS[i][1], unit, total);
        add_cell(reader, launch, metric, unit, ideal);
        free(metric);
        free(ideal);
    }
}

static void take_details_row(struct reader *reader) {
    int64_t launch = launch_of_row(reader);
    add_advice(reader, launch);
    if (!*cell(reader, METRIC))
        return;
    char *metric = ncu_metric_name(cell(reader, METRIC), cell(reader, UNIT));
    add_cell(reader, launch, metric, cell(reader, UNIT), cell(reader, VALUE));
    free(metric);
}

static void take_units(struct reader *reader) {
    reader->has_units = true;
    ARRAY_EACH (metric, reader->metrics) {
        const char *unit = csv_cell(&reader->csv, metric->index);
        if (!metric->unit && !isdigit((unsigned char)*unit))
            stage_set_text(&metric->unit, unit);
    }
}

static bool take_raw_row(struct reader *reader, struct error *error) {
    if (!reader->has_units)
        return fail_at_row(reader, "the row of units under the header is missing", error);
    int64_t launch = launch_of_row(reader);
    ARRAY_EACH (metric, reader->metrics)
        add_cell(reader, launch, metric->name, metric->unit, csv_cell(&reader->csv, metric->index));
    return true;
}

static bool has_title(const struct csv *csv) {
    for (size_t index = 0; index < csv->cells.count; index++)
        if (is_title(csv_cell(csv, index), TITLES[KERNEL]))
            return true;
    return false;
}

/* The last row is cut off if it stops before a value that it should have, or inside a cell. */
static bool is_cut_off(const struct reader *reader) {
    const struct csv *csv = &reader->csv;
    size_t wanted = reader->metrics.count ? reader->width : reader->columns[VALUE] + 1;
    return csv->in_quotes ||
           (csv->unterminated && csv->cells.count > 1 && csv->cells.count < wanted);
}

/* Messages, totals and other small tables stand among the rows. */
static bool is_aside(const struct reader *reader) {
    const char *first = csv_cell(&reader->csv, 0);
    size_t value = reader->metrics.count ? reader->metrics.items[0].index : reader->columns[VALUE];
    return strncmp(first, "==", 2) == 0 || (*first && reader->csv.cells.count <= value) ||
           (*cell(reader, ID) && whole_cell(reader, ID) == UNKNOWN);
}

static bool take_row(struct reader *reader, struct error *error) {
    const struct csv *csv = &reader->csv;
    if (is_cut_off(reader)) {
        reader->stage->cut_off = true;
        return csv->line >= csv->lines_read ||
               fail_at_row(reader, "a quote is never closed", error);
    }
    if (has_title(csv))
        return take_header(reader, error);
    if (is_aside(reader))
        return true;
    if (!*cell(reader, KERNEL)) {
        take_units(reader);
        return !*cell(reader, ID) || fail_at_row(reader, "the kernel's name is missing", error);
    }
    for (size_t index = reader->width; index < csv->cells.count; index++)
        if (*csv_cell(csv, index))
            return fail_at_row(reader, "the row has more cells than the header", error);
    if (reader->metrics.count)
        return take_raw_row(reader, error);
    take_details_row(reader);
    return true;
}

/* Before the header come the program's own output and ncu's messages. */
static bool take_line(struct reader *reader, struct error *error) {
    const char *line = csv_cell(&reader->csv, 0);
    char delimiter = header_delimiter(line, strlen(line));
    if (!reader->complaint && (strstr(line, "==ERROR==") || strstr(line, "==WARNING==")))
        reader->complaint = memory_copy_text(line);
    if (!delimiter)
        return true;
    csv_split(&reader->csv, delimiter);
    return take_header(reader, error);
}

static bool read_rows(struct reader *reader, struct error *error) {
    enum csv_status status;
    while ((status = csv_next(&reader->csv, error)) == CSV_ROW)
        if (!(reader->headers ? take_row(reader, error) : take_line(reader, error)))
            return false;
    if (status == CSV_FAILED || map_count(&reader->launches))
        return status != CSV_FAILED;
    const char *path = reader->csv.input->path;
    if (reader->complaint)
        return error_set(error, "%s: ncu measured no kernel: %s", path, reader->complaint);
    return error_set(error, "%s: line %lld: %s", path, (long long)reader->csv.line,
                     reader->headers ? "the CSV ends before its first kernel"
                                     : "ncu's output ends with no CSV header; run it with --csv");
}

bool ncu_read(struct input *input, struct stage *stage, struct error *error) {
    struct reader reader = {.csv = {.input = input}, .stage = stage};
    stage->source = "ncu";
    session_script(stage->store, SQL_CREATE_NCU_TABLES);
    bool ok = read_rows(&reader, error);
    stage->cut_off = stage->cut_off || input->cut_off;
    /* Commas between cells, and no sign of any other locale: this is as ncu writes it. */
    unsigned marks = !reader.marks && reader.csv.delimiter == ',' ? MARK_POINT : reader.marks;
    ok = ok && (ncu_stage_launches(stage, marks, error) || error_prefix(error, "%s", input->path));
    forget_metrics(&reader);
    map_clear(&reader.launches);
    csv_clear(&reader.csv);
    free(reader.complaint);
    return ok;
}
