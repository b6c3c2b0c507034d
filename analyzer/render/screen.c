#include "analyzer/render/screen.h"

#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define NCURSES_NOMACROS
#include <curses.h>

static SCREEN *terminal;

bool screen_open(void) {
    if (!isatty(STDOUT_FILENO))
        return false;
    /* All output is UTF-8, whatever the user's locale. In another, ncurses would spell out bytes.
     */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
    /* Exported LINES and COLUMNS would otherwise fix the size for good. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return false;
    if (!tigetstr("cup")) {
        screen_close();
        return false;
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    return true;
}

void screen_close(void) {
    endwin();
    delscreen(terminal);
}

void screen_measure(struct screen_layout *layout) {
    layout->width = (size_t)COLS;
    layout->height = (size_t)MAX(LINES - 1, 1);
}

/* ncurses counts each part of a joined emoji, so a line with one can spill into the next, which is
 * cleared in its turn. */
static void paint_line(int row, const char *text, chtype look) {
    move(row, 0);
    clrtoeol();
    attrset((int)look);
    if (look == A_REVERSE)
        hline(' ' | look, COLS);
    addstr(text);
    attrset(A_NORMAL);
}

void screen_paint(const line_list *lines, const char *status) {
    static const chtype LOOKS[] = {
        [LINE_PLAIN] = A_NORMAL, [LINE_TITLE] = A_BOLD, [LINE_HEADINGS] = A_REVERSE};
    for (int row = 0; row < LINES; row++) {
        if (row == LINES - 1 && row > 0)
            paint_line(row, status, A_DIM);
        else if ((size_t)row < lines->count)
            paint_line(row, lines->items[row].text, LOOKS[lines->items[row].role]);
        else
            paint_line(row, "", A_NORMAL);
    }
    refresh();
}

static int translate(int key) {
    static const struct {
        int theirs;
        enum screen_key ours;
    } KEYS[] = {{KEY_RESIZE, SCREEN_RESIZED},  {KEY_UP, SCREEN_UP},
                {KEY_DOWN, SCREEN_DOWN},       {KEY_LEFT, SCREEN_LEFT},
                {KEY_RIGHT, SCREEN_RIGHT},     {KEY_PPAGE, SCREEN_PAGE_UP},
                {KEY_NPAGE, SCREEN_PAGE_DOWN}, {ERR, SCREEN_TIMEOUT}};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (KEYS[i].theirs == key)
            return KEYS[i].ours;
    return key;
}

/* ncurses does not wait at all on an input that has ended, so the waiting is done here. A resize
 * interrupts it. */
int screen_await_key(int64_t timeout_ns) {
    int key = getch();
    if (key != ERR)
        return translate(key);
    struct pollfd watched[] = {{STDOUT_FILENO, 0, 0},
                               {isatty(STDIN_FILENO) ? STDIN_FILENO : -1, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), (int)MIN(MAX(timeout_ns, 0) / NS_PER_MS + 1, INT_MAX));
    if ((watched[0].revents | watched[1].revents) & (POLLHUP | POLLERR))
        return SCREEN_GONE;
    return translate(getch());
}
