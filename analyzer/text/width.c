#include "analyzer/text/width.h"

#include "support/macros.h"

#include <stdbool.h>
#include <utf8proc.h>

enum {
    EMOJI_PRESENTATION = 0xFE0F, /* Asks for the wide form of the symbol before it. */
    WIDEST_CLUSTER = 2,
    /* No real cluster is this long. With the limit, cutting a text to a width bounds its size. */
    LARGEST_CLUSTER_BYTES = 64,
};

/* The character's size in bytes, or 0 if the bytes are not UTF-8. */
static size_t decode(const char *text, int32_t *character) {
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, character);
    return size > 0 ? (size_t)size : 0;
}

struct cluster width_first_cluster(const char *text) {
    int32_t previous = 0, next = 0, state = 0;
    bool is_lone_ascii = (unsigned char)text[0] < 0x80 && (unsigned char)text[1] < 0x80;
    size_t size = is_lone_ascii ? 0 : decode(text, &previous);
    if (!size)
        return (struct cluster){1, 1};
    size_t columns = (size_t)utf8proc_charwidth(previous), more = 0;
    while (size < LARGEST_CLUSTER_BYTES && text[size] && (more = decode(text + size, &next))) {
        bool is_invisible = next >= 0xA0 && utf8proc_charwidth(next) == 0;
        if (utf8proc_grapheme_break_stateful(previous, next, &state) && !is_invisible)
            break;
        columns += next == EMOJI_PRESENTATION ? 1 : (size_t)utf8proc_charwidth(next);
        size += more;
        previous = next;
    }
    return (struct cluster){size, MIN(MAX(columns, 1), WIDEST_CLUSTER)};
}

size_t width_of(const char *text) {
    size_t columns = 0;
    while (*text) {
        struct cluster cluster = width_first_cluster(text);
        columns += cluster.columns;
        text += cluster.size_bytes;
    }
    return columns;
}

int width_head(const char *text, size_t columns) {
    const char *end = text;
    while (*end) {
        struct cluster cluster = width_first_cluster(end);
        if (cluster.columns > columns)
            break;
        columns -= cluster.columns;
        end += cluster.size_bytes;
    }
    return (int)(end - text);
}

const char *width_tail(const char *text, size_t columns) {
    for (size_t left = width_of(text); left > columns;) {
        struct cluster cluster = width_first_cluster(text);
        left -= cluster.columns;
        text += cluster.size_bytes;
    }
    return text;
}
