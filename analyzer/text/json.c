#include "analyzer/text/json.h"

#include "analyzer/text/words.h"
#include "support/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <yajl/yajl_gen.h>

enum { NO_BREAK = -1, LONGEST_DECIMAL = 400 };

struct json {
    yajl_gen generator;
    FILE *out;
    enum json_spacing spacing;
    int break_indent;     /* Of the line break that is due before the next token, or NO_BREAK. */
    bool is_before_token; /* So a comma or colon from yajl is a separator, not part of a text. */
};

/* yajl escapes what JSON requires. This escapes what else a browser or a terminal would act on
 * ("</", "<!", DEL and the C1 controls), and replaces each byte that is not UTF-8. yajl cuts a text
 * into pieces only at ASCII characters, so no character is split. */
static void print_safely(const char *piece, size_t size, FILE *out) {
    for (const char *at = piece, *end = piece + size; at < end;) {
        int32_t character = (unsigned char)*at;
        if (character >= ' ' && character < 0x7F && character != '<') {
            putc_unlocked(*at++, out);
            continue;
        }
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, end - at, &character);
        bool opens_tag = character == '<' && at + 1 < end && (at[1] == '/' || at[1] == '!');
        if (length < 0)
            fputs("\\ufffd", out);
        else if (opens_tag || character < ' ' || (character >= 0x7F && character < 0xA0))
            fprintf(out, "\\u%04x", (unsigned)character);
        else
            fwrite_unlocked(at, 1, (size_t)length, out);
        at += MAX(length, 1);
    }
}

/* yajl's own layout is either no white space or a line for every value, so ours is added here. */
static void print_piece(void *writer, const char *piece, size_t size) {
    struct json *json = writer;
    if (json->is_before_token && size == 1 && (*piece == ',' || *piece == ':')) {
        fputc_unlocked(*piece, json->out);
        if (json->spacing == JSON_SPACED && json->break_indent == NO_BREAK)
            fputc_unlocked(' ', json->out);
        return;
    }
    if (json->break_indent != NO_BREAK)
        fprintf(json->out, "\n%*s", json->break_indent, "");
    json->break_indent = NO_BREAK;
    json->is_before_token = false;
    print_safely(piece, size, json->out);
}

static void end_token(struct json *json, yajl_gen_status status) {
    if (status != yajl_gen_status_ok)
        abort();
    json->is_before_token = true;
}

struct json *json_open(FILE *out, enum json_spacing spacing) {
    struct json *json = memory_zeroed(1, sizeof *json);
    *json = (struct json){memory_check(yajl_gen_alloc(NULL)), out, spacing, NO_BREAK, true};
    yajl_gen_config(json->generator, yajl_gen_print_callback, print_piece, json);
    return json;
}

void json_close(struct json *json) {
    if (json)
        yajl_gen_free(json->generator);
    free(json);
}

void json_begin_object(struct json *json) {
    end_token(json, yajl_gen_map_open(json->generator));
}

void json_end_object(struct json *json) {
    end_token(json, yajl_gen_map_close(json->generator));
}

void json_begin_array(struct json *json) {
    end_token(json, yajl_gen_array_open(json->generator));
}

void json_end_array(struct json *json) {
    end_token(json, yajl_gen_array_close(json->generator));
}

struct json *json_key(struct json *json, const char *key) {
    json_text(json, key);
    return json;
}

void json_null(struct json *json) {
    end_token(json, yajl_gen_null(json->generator));
}

void json_bool(struct json *json, bool value) {
    end_token(json, yajl_gen_bool(json->generator, value));
}

void json_text(struct json *json, const char *text) {
    if (text)
        end_token(json, yajl_gen_string(json->generator, (const uint8_t *)text, strlen(text)));
    else
        json_null(json);
}

void json_integer(struct json *json, int64_t value) {
    if (value == UNKNOWN)
        json_null(json);
    else
        end_token(json, yajl_gen_integer(json->generator, value));
}

void json_real(struct json *json, double value) {
    if (isfinite(value))
        json_embed(json, words_exact(value).text);
    else
        json_null(json);
}

void json_decimal(struct json *json, const char *format, ...) {
    char digits[LONGEST_DECIMAL + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(digits, sizeof digits, format, arguments);
    va_end(arguments);
    json_embed(json, digits);
}

/* yajl passes the text of a number through unread, which serves for any value. */
void json_embed(struct json *json, const char *value) {
    end_token(json, yajl_gen_number(json->generator, value, strlen(value)));
}

void json_break_line(struct json *json, int indent) {
    json->break_indent = indent;
}
