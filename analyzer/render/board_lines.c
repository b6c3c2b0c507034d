#include "analyzer/render/board_lines.h"

#include "analyzer/render/grid.h"
#include "analyzer/text/terminal.h"
#include "analyzer/text/text.h"
#include "analyzer/text/width.h"
#include "analyzer/text/words.h"

#include <string.h>

/* Columns are dropped before a name is cut shorter than this. */
enum { GAP = 2, COMFORTABLE_WIDTH = 20, LEAST_COLUMNS = 2 };

struct screen_text {
    line_list lines;
    size_t width;
};

static void add_line(struct screen_text *screen, enum line_role role, const char *text) {
    char *safe = terminal_escape(text);
    safe[width_head(safe, screen->width)] = '\0';
    ARRAY_PUSH(screen->lines, (struct screen_line){role, safe});
}

static size_t comfortable_width(const struct grid *grid) {
    size_t width = 0;
    ARRAY_EACH (column, grid->columns)
        width += (width ? GAP : 0) + MIN(column->width, COMFORTABLE_WIDTH);
    return width;
}

static struct grid fitted_grid(struct table table, struct abbreviations *names, size_t width) {
    struct column *columns = memory_zeroed(table.column_count, sizeof *columns);
    table.columns = memcpy(columns, table.columns, table.column_count * sizeof *columns);
    struct grid grid = grid_of(&table, names);
    while (grid.columns.count > LEAST_COLUMNS && comfortable_width(&grid) > width) {
        columns[grid.columns.items[grid.columns.count - 1].index].heading = NULL;
        grid_clear(&grid);
        grid = grid_of(&table, names);
    }
    grid_fit(&grid, GAP, width);
    free(columns);
    return grid;
}

static void add_grid_line(struct screen_text *screen, const struct grid *grid, size_t line) {
    struct text_stream stream;
    text_stream_open(&stream);
    grid_print_line(grid, line, "", "  ", "", stream.out);
    char *text = text_stream_close(&stream);
    text[strcspn(text, "\n")] = '\0';
    add_line(screen, line ? LINE_PLAIN : LINE_HEADINGS, text);
    free(text);
}

/* A table takes a blank line, its headings and its rows. */
static size_t height_of(const struct table *table) {
    return table->row_count ? table->row_count + 2 : 0;
}

/* With too little room, the last line says how many rows are left. */
static void add_table(struct screen_text *screen, const struct table *table,
                      struct abbreviations *names, size_t *first_row, size_t height) {
    if (!table->row_count || height < 3)
        return;
    size_t rows = MIN(table->row_count, height - 2);
    bool has_footer = rows < table->row_count && rows > 1;
    rows -= has_footer;
    *first_row = MIN(*first_row, table->row_count - rows);
    struct table part = *table;
    part.cells.items += *first_row * table->column_count;
    part.row_count = rows;
    struct grid grid = fitted_grid(part, names, screen->width);
    add_line(screen, LINE_PLAIN, "");
    for (size_t line = 0; line < grid.line_count; line++)
        add_grid_line(screen, &grid, line);
    grid_clear(&grid);
    if (has_footer) {
        char *footer =
            memory_format("and %s more", words_count((double)(table->row_count - rows)).text);
        add_line(screen, LINE_PLAIN, footer);
        free(footer);
    }
}

/* At least a share of the room, and whatever the others do not need. */
static size_t portion(const struct table *table, size_t room, size_t share, size_t others) {
    size_t height = MIN(height_of(table), MAX(MAX(room / share, 3), room - MIN(room, others)));
    return MIN(height, room);
}

line_list board_lines(struct board *board, struct screen_layout *layout) {
    struct screen_text screen = {.width = layout->width};
    char *title = memory_format("warpline top: %s", board->summary);
    add_line(&screen, LINE_TITLE, title);
    free(title);
    ARRAY_EACH (alert, board->alerts)
        add_line(&screen, LINE_PLAIN, *alert);

    size_t room = layout->height - MIN(layout->height, screen.lines.count);
    size_t kernels = height_of(&board->kernels);
    size_t sessions = portion(&board->sessions, room, 2, kernels + height_of(&board->transfers));
    room -= sessions;
    size_t transfers = room >= 6 || !kernels ? portion(&board->transfers, room, 3, kernels) : 0;
    add_table(&screen, &board->sessions, NULL, &(size_t){0}, sessions);
    add_table(&screen, &board->transfers, NULL, &(size_t){0}, transfers);
    add_table(&screen, &board->kernels, &board->abbreviations, &layout->first_kernel,
              room - transfers);
    return screen.lines;
}

void board_lines_clear(line_list *lines) {
    ARRAY_EACH (line, *lines)
        free(line->text);
    ARRAY_FREE(*lines);
}
