#include "analyzer/text/wrap.h"

#include "analyzer/text/width.h"

#include <stdbool.h>
#include <string.h>

/* A number stays with its unit, and no line starts with what Markdown would take for a block. */
static bool may_break_at(const char *text, const char *space) {
    size_t next = strcspn(space + 1, " ,.;)");
    bool after_digit = space > text && space[-1] >= '0' && space[-1] <= '9';
    size_t digits = strspn(space + 1, "0123456789");
    bool starts_block =
        strchr("+-=#>", space[1]) || (digits && digits == next && strchr(".)", space[1 + next]) &&
                                      space[1 + next] && space[2 + next] <= ' ');
    return *space == ' ' && !(after_digit && next <= 2) && !starts_block;
}

void wrap_print(const char *first, const char *text, size_t width, FILE *out) {
    size_t indent = width_of(first), room = width - indent;
    for (bool is_first = true; is_first || *text; is_first = false) {
        const char *end = text + width_head(text, room), *last_break = NULL;
        if (end == text && *text)
            end += width_first_cluster(text).size_bytes;
        for (const char *at = text + 1; at < end; at++)
            last_break = *at == ' ' && may_break_at(text, at) ? at : last_break;
        if (*end && last_break && !(*end == ' ' && may_break_at(text, end)))
            end = last_break;
        fprintf(out, "%*s%.*s\n", is_first ? 0 : (int)indent, is_first ? first : "",
                (int)(end - text), text);
        text = end + strspn(end, " ");
    }
}
