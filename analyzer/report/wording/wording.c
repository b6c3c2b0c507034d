#include "analyzer/report/wording/wording.h"

#include <stdarg.h>
#include <string.h>

enum { LONGEST_PLACE = 76, LONGEST_LINE = 88 };

static void __attribute__((format(printf, 2, 0)))
append(char **text, const char *format, va_list arguments) {
    char *more = memory_format_list(format, arguments);
    words_append(text, "%s", more);
    free(more);
}

void wording_evidence(const struct wording *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(&w->out->evidence, format, arguments);
    va_end(arguments);
}

void wording_advice(const struct wording *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(&w->out->recommendation, format, arguments);
    va_end(arguments);
}

/* On one line, and with the session's id quoted for SQL and for printf. For `sqlite3_free`. */
static char *with_session(const char *format, const char *session_id) {
    static const char MARK[] = "$session";
    sqlite3_str *template = sqlite3_str_new(NULL);
    char *id = memory_check(sqlite3_mprintf("%Q", session_id));
    for (const char *at = format; *at; at++) {
        if (strncmp(at, MARK, strlen(MARK)) != 0) {
            sqlite3_str_appendchar(template, 1, (char)(*at == '\n' ? ' ' : *at));
            continue;
        }
        for (const char *c = id; *c; c++)
            sqlite3_str_appendchar(template, *c == '%' ? 2 : 1, *c);
        at += strlen(MARK) - 1;
    }
    sqlite3_free(id);
    return memory_check(sqlite3_str_finish(template));
}

void wording_query(const struct wording *w, const char *format, ...) {
    char *template = with_session(format, w->trace->info.id);
    va_list arguments;
    va_start(arguments, format);
    char *query = memory_check(sqlite3_vmprintf(template, arguments));
    va_end(arguments);
    w->out->query = memory_copy_text(query);
    sqlite3_free(query);
    sqlite3_free(template);
}

const char *wording_short_name(const struct wording *w, const char *kernel_name) {
    return abbreviations_get(w->short_names, kernel_name);
}

char *wording_place(const struct wording *w, const char *text, bool is_operation) {
    if (is_operation)
        return abbreviate_path(wording_short_name(w, text), LONGEST_PLACE);
    return abbreviate_path(text, strstr(text, ".py:") ? LONGEST_LINE : LONGEST_PLACE);
}
