#include "analyzer/import/kernel_name.h"

#include "analyzer/text/text.h"
#include "support/demangle.h"
#include "support/macros.h"
#include "support/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SYMBOL = 1 << 14 }; /* The demangler's stack grows with it. */

static bool is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

/* The length of something that only some demanglers write, or 0. */
static size_t noise_length(const char *text) {
    static const char *const NOISE[] = {" ", "::", "(anonymous namespace)", "<unnamed>",
                                        "unnamed>"};
    for (size_t i = 0; i < COUNT_OF(NOISE); i++)
        if (strncmp(text, NOISE[i], strlen(NOISE[i])) == 0)
            return strlen(NOISE[i]);
    size_t length = text_word_length(text);
    if (length)
        return is_word(text, length, "const") || is_word(text, length, "void") ||
                       strncmp(text + length, "::", 2) == 0
                   ? length
                   : 0;
    if (*text != '(')
        return 0;
    const char *close = text + 1 + strcspn(text + 1, "()");
    bool is_cast = *close == ')' && (isdigit((unsigned char)close[1]) || close[1] == '-');
    return is_cast ? close + 1 - text : 0;
}

static char *copy_word(char *end, const char *word, size_t length) {
    if (is_word(word, length, "true") || is_word(word, length, "false"))
        return stpcpy(end, *word == 't' ? "1" : "0");
    return mempcpy(end, word, isdigit((unsigned char)*word) ? strspn(word, "0123456789") : length);
}

char *kernel_name_key(const char *name, enum name_detail detail) {
    char *demangled = strlen(name) < LONGEST_SYMBOL ? demangle(name) : NULL;
    const char *text = demangled ? demangled : name;
    char *key = memory_zeroed(strlen(text) + 1, 1), *end = key;
    int depth = 0;
    while (*text) {
        size_t length = noise_length(text);
        if (!length && (length = text_word_length(text)))
            end = copy_word(end, text, length);
        if (length) {
            text += length;
            continue;
        }
        bool ends_template = *text == '(' && depth == 0 && end > key && end[-1] == '>';
        if (ends_template || (detail == NAME_FUNCTION && (*text == '(' || *text == '<')))
            break;
        depth += (*text == '<') - (*text == '>');
        *end++ = *text++;
    }
    *end = '\0';
    free(demangled);
    return key;
}
