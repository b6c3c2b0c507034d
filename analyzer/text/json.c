#include "analyzer/text/json.h"

#include "analyzer/text/utf8.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static void write_characters(FILE *out, const char *text, bool is_embedded) {
    while (*text) {
        uint32_t c = 0;
        size_t length = utf8_decode(text, &c);
        if (!length)
            fputs("\\ufffd", out);
        else if (!is_embedded && (c == '"' || c == '\\'))
            fprintf(out, "\\%c", (char)c);
        else if (c < 0x20 || (c >= 0x7F && c < 0xA0) ||
                 (c == '<' && text[1] && strchr("/!", text[1])))
            fprintf(out, "\\u%04x", c);
        else
            fwrite_unlocked(text, 1, length, out);
        text += length ? length : 1;
    }
}

void json_write_text(FILE *out, const char *text) {
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    write_characters(out, text, false);
    fputc('"', out);
}

void json_write_real(FILE *out, double real) {
    char text[32] = "null";
    for (int digits = 15; isfinite(real) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    fprintf(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

void json_write_embedded(FILE *out, const char *json) {
    write_characters(out, json, true);
}
