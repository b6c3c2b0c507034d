/* Splits NUL-terminated PTX into tokens that point into it. Copy a lexer to look ahead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,      /* ld.global.f32, %tid.x, $L__BB0_1 */
    TOKEN_DIRECTIVE, /* .param */
    TOKEN_NUMBER,
    TOKEN_STRING, /* Without its quotes. */
    TOKEN_MARK,   /* Any other character. */
};

struct token {
    enum token_kind kind;
    const char *text;
    size_t length;
};

struct lexer {
    struct token token; /* The next to be taken. */
    const char *rest;
};

struct lexer lexer_start(const char *text);
struct token lexer_take(struct lexer *lexer);

/* Takes the next token if it is `text`. */
bool lexer_accept(struct lexer *lexer, const char *text);

/* Takes the next token if it is a number; otherwise 0. */
uint64_t lexer_take_integer(struct lexer *lexer);

/* Takes tokens up to and including the next `;` or the `}` that closes an opened `{`. */
void lexer_skip_statement(struct lexer *lexer);

static inline bool token_is(struct token token, const char *text) {
    return token.kind != TOKEN_STRING && token.length == strlen(text) &&
           memcmp(token.text, text, token.length) == 0;
}
