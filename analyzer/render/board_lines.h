/* Lays a live board out as lines of text that fit a screen. */
#pragma once

#include "analyzer/live/board.h"

enum line_role { LINE_PLAIN, LINE_TITLE, LINE_HEADINGS };

struct screen_line {
    enum line_role role;
    char *text; /* Escaped, and no wider than the screen. */
};

typedef ARRAY(struct screen_line) line_list;

struct screen_layout {
    size_t width, height;
    size_t first_kernel; /* Lowered if there are too few kernels after it. */
};

line_list board_lines(struct board *board, struct screen_layout *layout);
void board_lines_clear(line_list *lines);
