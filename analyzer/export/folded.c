#include "analyzer/export/folded.h"

#include "analyzer/text/terminal.h"
#include "analyzer/text/text.h"

#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

/* The format has no quoting. Readers split at semicolons and at Unicode's line breaks, trim spaces,
 * and skip a line that starts with "# ". */
static bool needs_spelling(int32_t character, bool is_first, char next) {
    utf8proc_category_t category = utf8proc_category(character);
    return character == ';' || (character == '#' && is_first && (!next || next == ' ')) ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP ||
           (category == UTF8PROC_CATEGORY_ZS && (is_first || !next));
}

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789.")];
}

static char *folded_frame(const struct tree_frame *frame) {
    char *label = tree_frame_label(frame, frame->name), *safe = terminal_escape(label);
    struct text_stream stream;
    text_stream_open(&stream);
    for (const char *at = safe, *end; *at; at = end) {
        int32_t character = 0;
        end = at + MAX(utf8proc_iterate((const uint8_t *)at, -1, &character), 1);
        if (needs_spelling(character, at == safe, *end)) {
            for (; at < end; at++)
                fprintf(stream.out, "\\x%02x", (unsigned char)*at);
        } else if (utf8proc_category(character) == UTF8PROC_CATEGORY_ZS && is_number(end)) {
            /* "graph 2 1200" would be read as two counts, to be compared. */
            fputc('_', stream.out);
        } else {
            fwrite(at, 1, end - at, stream.out);
        }
    }
    free(safe);
    free(label);
    return text_stream_close(&stream);
}

void folded_write(const struct call_tree *tree, enum tree_root root, FILE *out) {
    text_list texts = {0};
    ARRAY_EACH (frame, tree->frames)
        ARRAY_PUSH(texts, folded_frame(*frame));
    frame_list stack = {0};
    for (size_t node = TREE_ROOTS; texts.count && node < tree->nodes.count; node++) {
        int64_t ns = tree->nodes.items[node].self_ns;
        if (!ns || call_tree_stack(tree, node, &stack) != root)
            continue;
        for (size_t i = stack.count; i-- > 0;)
            fprintf(out, "%s%c", texts.items[stack.items[i]->index], i ? ';' : ' ');
        fprintf(out, "%" PRId64 "\n", ns);
    }
    ARRAY_FREE(stack);
    ARRAY_FREE_WITH_ITEMS(texts);
}
