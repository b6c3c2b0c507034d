#include "analyzer/import/read/csv.h"

#include <string.h>

/* Where in a cell the last byte was. */
enum cell_state { AT_START, BARE, QUOTED, AFTER_QUOTE };

static void start_cell(struct csv *csv) {
    ARRAY_PUSH(csv->cells, csv->text.count);
}

static void end_cell(struct csv *csv) {
    size_t *start = &csv->cells.items[csv->cells.count - 1];
    while (csv->text.count > *start && csv->text.items[csv->text.count - 1] == ' ')
        csv->text.count--;
    ARRAY_PUSH(csv->text, '\0');
    *start += strspn(csv->text.items + *start, " ");
}

static enum cell_state take(struct csv *csv, enum cell_state state, char c) {
    if (c == '"' && csv->delimiter && (state == AT_START || state == QUOTED))
        return state == QUOTED ? AFTER_QUOTE : QUOTED;
    if (c && c == csv->delimiter && state != QUOTED) {
        end_cell(csv);
        start_cell(csv);
        return AT_START;
    }
    ARRAY_PUSH(csv->text, c ? c : ' ');
    if (state == QUOTED || (state == AFTER_QUOTE && c == '"'))
        return QUOTED;
    return state == AT_START && c == ' ' ? AT_START : BARE;
}

/* Keeps two bytes in view, for a CRLF. */
static bool refill(struct csv *csv, struct error *error) {
    if (csv->position + 1 < csv->file->size || csv->file->ended)
        return true;
    size_t used = csv->position;
    csv->position = 0;
    return file_reader_advance(csv->file, used, error);
}

enum csv_status csv_next(struct csv *csv, struct error *error) {
    csv->text.count = csv->cells.count = 0;
    csv->line = csv->lines_read + 1;
    csv->unterminated = true;
    start_cell(csv);
    enum cell_state state = AT_START;
    size_t size = 0;
    for (; csv->unterminated; size++) {
        if (size > CSV_MOST_ROW_BYTES) {
            error_set(error, "%s: line %lld: a row is longer than the limit of %d MiB",
                      csv->file->path, (long long)csv->line, CSV_MOST_ROW_BYTES >> 20);
            return CSV_FAILED;
        }
        if (!refill(csv, error))
            return CSV_FAILED;
        if (csv->position == csv->file->size)
            break;
        char c = csv->file->bytes[csv->position++];
        csv->position += c == '\r' && csv->file->bytes[csv->position] == '\n';
        bool ends_line = c == '\n' || c == '\r';
        csv->lines_read += ends_line;
        if (ends_line && state != QUOTED)
            csv->unterminated = false;
        else
            state = take(csv, state, (char)(ends_line ? ' ' : c));
    }
    end_cell(csv);
    csv->in_quotes = state == QUOTED;
    return size ? CSV_ROW : CSV_END;
}

void csv_split(struct csv *csv, char delimiter) {
    char *line = memory_copy_text(csv_cell(csv, 0));
    csv->delimiter = delimiter;
    csv->text.count = csv->cells.count = 0;
    start_cell(csv);
    enum cell_state state = AT_START;
    for (const char *c = line; *c; c++)
        state = take(csv, state, *c);
    end_cell(csv);
    free(line);
}

const char *csv_cell(const struct csv *csv, size_t index) {
    return index < csv->cells.count ? csv->text.items + csv->cells.items[index] : "";
}

void csv_clear(struct csv *csv) {
    ARRAY_FREE(csv->text);
    ARRAY_FREE(csv->cells);
}
