#include "analyzer/ptx/parse/lexer.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        while (isspace((unsigned char)*at))
            at++;
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        const char *ending = at[1] == '/' ? "\n" : "*/";
        const char *end = strstr(at + 2, ending);
        at = end ? end + strlen(ending) : at + strlen(at);
    }
}

static const char *skip_name(const char *at, bool with_dots) {
    for (;; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_name_character(*at) && !(with_dots && *at == '.'))
            return at;
    }
}

static const char *skip_number(const char *start) {
    const char *at = skip_name(start, true);
    bool is_decimal = !strchr("xXfFdD", start[1]);
    bool has_exponent = is_decimal && tolower(at[-1]) == 'e' && (*at == '-' || *at == '+');
    return has_exponent ? skip_name(at + 1, false) : at;
}

struct token lexer_take(struct lexer *lexer) {
    struct token taken = lexer->token;
    const char *start = skip_blanks(lexer->rest), *end = start + 1;
    enum token_kind kind = TOKEN_MARK;
    if (!*start) {
        kind = TOKEN_END;
        end = start;
    } else if (isdigit((unsigned char)*start)) {
        kind = TOKEN_NUMBER;
        end = skip_number(start);
    } else if (is_name_character(*start) || *start == '.') {
        kind = *start == '.' ? TOKEN_DIRECTIVE : TOKEN_NAME;
        end = skip_name(end, kind == TOKEN_NAME);
    } else if (*start == '"') {
        kind = TOKEN_STRING;
        start++;
        end = start + strcspn(start, "\"\n");
    }
    lexer->token = (struct token){kind, start, (size_t)(end - start)};
    lexer->rest = kind == TOKEN_STRING && *end ? end + 1 : end;
    return taken;
}

struct lexer lexer_start(const char *text) {
    struct lexer lexer = {.rest = text};
    lexer_take(&lexer);
    return lexer;
}

bool lexer_accept(struct lexer *lexer, const char *text) {
    if (!token_is(lexer->token, text))
        return false;
    lexer_take(lexer);
    return true;
}

uint64_t lexer_take_integer(struct lexer *lexer) {
    if (lexer->token.kind != TOKEN_NUMBER)
        return 0;
    const char *text = lexer_take(lexer).text;
    bool is_binary = text[0] == '0' && tolower(text[1]) == 'b';
    return is_binary ? strtoull(text + 2, NULL, 2) : strtoull(text, NULL, 0);
}

/* This scans characters and makes no tokens, for speed: it skips the bodies of unused kernels. */
void lexer_skip_statement(struct lexer *lexer) {
    const char *at = lexer->token.text - (lexer->token.kind == TOKEN_STRING);
    for (size_t depth = 0; *(at += strcspn(at, depth ? "{}/\"" : "{}/\";"));) {
        char mark = *at++;
        if (mark == '/') {
            const char *after_comment = skip_blanks(at - 1);
            at = after_comment > at ? after_comment : at;
        } else if (mark == '"') {
            at += strcspn(at, "\"\n");
            at += *at != '\0';
        } else if (mark == '{') {
            depth++;
        } else if (!depth || !--depth) {
            break;
        }
    }
    *lexer = lexer_start(at);
}
