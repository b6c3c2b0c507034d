#include "analyzer/import/read/json_filter.h"

#include "analyzer/import/read/json_records.h"

#include <ctype.h>
#include <string.h>

enum { LOOK_AHEAD = 16 };

/* Replaces inf or nan with "[]", which gives no field. "null" would not fit in three bytes. */
static void blank_non_finite(char *word) {
    static const char *const WORDS[] = {"infinity", "inf", "nan"};
    size_t sign = *word == '-';
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        size_t length = strlen(WORDS[i]);
        if (strncasecmp(word + sign, WORDS[i], length) == 0) {
            memset(word, ' ', sign + length);
            word[0] = '[';
            word[1] = ']';
            return;
        }
    }
}

/* Windows paths get into traces with their backslashes bare. */
static bool starts_escape(const char *backslash) {
    if (backslash[1] != 'u')
        return backslash[1] && strchr("\"\\/bfnrt", backslash[1]);
    for (int i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)backslash[i]))
            return false;
    return true;
}

static size_t filter_string_byte(struct json_filter *filter, char *at) {
    if (*at == '"') {
        *filter = (struct json_filter){0};
        return 1;
    }
    filter->token_size++;
    if (*at == '\\' && starts_escape(at))
        return 2;
    if (*at == '\\')
        *at = '/';
    else if ((unsigned char)*at < ' ')
        *at = ' ';
    return 1;
}

size_t json_filter_apply(struct json_filter *filter, char *bytes, size_t size, bool ended) {
    size_t limit = ended ? size : size - MIN(size, LOOK_AHEAD), i = 0;
    struct json_filter state = *filter;
    while (i < limit && state.token_size <= JSON_MOST_STRING_BYTES) {
        if (state.in_string) {
            i += filter_string_byte(&state, bytes + i);
            continue;
        }
        char c = bytes[i];
        if (c == '-' || (c | 0x20) == 'i' || (c | 0x20) == 'n')
            blank_non_finite(bytes + i);
        state.in_string = c == '"';
        state.token_size = c >= '0' && c <= '9' ? state.token_size + 1 : 0;
        i++;
    }
    *filter = state;
    return i;
}
