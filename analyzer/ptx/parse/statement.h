/* Parses one PTX instruction into its opcode's words and its operands, without giving meaning. */
#pragma once

#include "analyzer/ptx/parse/declaration.h"

enum { WORD_LIMIT = 20, OPERAND_LIMIT = 16, TERM_LIMIT = 400, TYPE_LIMIT = 4 };

enum term_kind {
    TERM_UNREADABLE, /* A missing operand, or an expression. */
    TERM_NAME,       /* `name` plus `integer`. */
    TERM_INTEGER,
    TERM_REAL,
};

struct ptx_term {
    enum term_kind kind;
    struct token name;
    bool negated;
    uint64_t integer; /* For a real written in hexadecimal, its bits. */
    double real;
};

/* A term, an `[address]`, or a list: `{a, b}`, `(a, b)` or `a|b`. */
struct ptx_operand {
    const struct ptx_term *terms; /* The first can always be read. */
    size_t count;
    char bracket; /* 0 if none. */
};

struct ptx_statement {
    struct token opcode;
    struct token words[WORD_LIMIT]; /* "ld", "global", "v2", "f32" */
    size_t word_count, operand_count;
    struct ir_type types[TYPE_LIMIT]; /* Those among the words, in order; then TYPE_NONE. */
    struct ptx_operand operands[OPERAND_LIMIT];
    struct ptx_term terms[TERM_LIMIT];
};

/* Takes the operands that follow `opcode`, and the `;`. False if they are malformed. */
bool statement_take(struct ptx_statement *statement, struct token opcode, struct lexer *lexer);

bool statement_has(const struct ptx_statement *statement, const char *word);

/* The place in `words`, which ends with NULL, of the first that the opcode has; or -1. */
int statement_choice(const struct ptx_statement *statement, const char *const *words);

/* The first state space among the words. */
enum state_space statement_space(const struct ptx_statement *statement);
