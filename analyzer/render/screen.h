/* The whole terminal, through ncurses. Only one can be open. */
#pragma once

#include "analyzer/render/board_lines.h"

/* What `screen_await_key` gives besides characters. */
enum screen_key {
    SCREEN_TIMEOUT = -1,
    SCREEN_GONE = -2, /* The terminal hung up. */
    SCREEN_RESIZED = -3,
    SCREEN_UP = -4,
    SCREEN_DOWN = -5,
    SCREEN_LEFT = -6,
    SCREEN_RIGHT = -7,
    SCREEN_PAGE_UP = -8,
    SCREEN_PAGE_DOWN = -9,
};

/* False if standard output is not a terminal that can move its cursor. */
bool screen_open(void);

/* Puts the terminal back as it was. So do SIGINT and SIGTERM, which end the process. */
void screen_close(void);

/* Sets the room that there is above the status line. */
void screen_measure(struct screen_layout *layout);

void screen_paint(const line_list *lines, const char *status);
int screen_await_key(int64_t timeout_ns);
