#include "analyzer/ptx/parse/statement.h"

#include <ctype.h>

static void split_opcode(struct ptx_statement *statement, struct token opcode) {
    size_t type_count = 0;
    statement->opcode = opcode;
    statement->word_count = 0;
    memset(statement->types, 0, sizeof statement->types);
    const char *end = opcode.text + opcode.length;
    for (const char *at = opcode.text; at < end && statement->word_count < WORD_LIMIT;) {
        const char *dot = memchr(at, '.', (size_t)(end - at));
        struct token word = {TOKEN_NAME, at, (size_t)((dot ? dot : end) - at)};
        struct ir_type type = declaration_type(word);
        statement->words[statement->word_count++] = word;
        if (type.kind != TYPE_NONE && type_count < TYPE_LIMIT)
            statement->types[type_count++] = type;
        at += word.length + 1;
    }
}

static struct ptx_term take_number(struct lexer *lexer) {
    struct token token = lexer->token;
    int prefix = token.text[0] == '0' ? tolower(token.text[1]) : 0;
    struct ptx_term term = {.kind = TERM_REAL};
    if (prefix == 'f' || prefix == 'd') {
        union real number = {strtoull(token.text + 2, NULL, 16)};
        term.integer = number.bits;
        term.real = prefix == 'f' ? number.narrow : number.wide;
    } else if (memchr(token.text, '.', token.length)) {
        term.real = strtod(token.text, NULL);
    } else {
        return (struct ptx_term){.kind = TERM_INTEGER, .integer = lexer_take_integer(lexer)};
    }
    lexer_take(lexer);
    return term;
}

static char next_mark(const struct lexer *lexer) {
    return (char)(lexer->token.kind == TOKEN_MARK ? lexer->token.text[0] : '\0');
}

static bool ends_term(const struct lexer *lexer) {
    return lexer->token.kind == TOKEN_END ||
           (next_mark(lexer) && strchr(",;|{}[]()", next_mark(lexer)));
}

static struct ptx_term take_term(struct lexer *lexer) {
    struct ptx_term term = {0};
    bool negated = lexer_accept(lexer, "!"), minus = lexer_accept(lexer, "-");
    if (lexer->token.kind == TOKEN_NUMBER)
        term = take_number(lexer);
    else if (lexer->token.kind == TOKEN_NAME && !minus)
        term = (struct ptx_term){.kind = TERM_NAME, .name = lexer_take(lexer), .negated = negated};
    if (minus) {
        term.integer = -term.integer;
        term.real = -term.real;
    }
    while (next_mark(lexer) == '+' || next_mark(lexer) == '-') {
        lexer_accept(lexer, "+");
        uint64_t sign = lexer_accept(lexer, "-") ? UINT64_MAX : 1;
        term.integer += sign * lexer_take_integer(lexer);
    }
    for (; !ends_term(lexer); lexer_take(lexer))
        term.kind = TERM_UNREADABLE;
    return term;
}

bool statement_take(struct ptx_statement *statement, struct token opcode, struct lexer *lexer) {
    static const struct ptx_term missing;
    split_opcode(statement, opcode);
    for (size_t i = 0; i < OPERAND_LIMIT; i++)
        statement->operands[i] = (struct ptx_operand){.terms = &missing};
    struct ptx_operand *operand = statement->operands;
    size_t term_count = 0;
    for (int depth = 0; !lexer_accept(lexer, ";");) {
        char mark = next_mark(lexer);
        if (lexer->token.kind == TOKEN_END || term_count == TERM_LIMIT || depth < 0)
            return false;
        if (!ends_term(lexer)) {
            if (!operand->count++)
                operand->terms = &statement->terms[term_count];
            statement->terms[term_count++] = take_term(lexer);
            continue;
        }
        lexer_take(lexer);
        if (strchr("{[(", mark) && !depth++)
            operand->bracket = mark;
        else if (strchr("}])", mark))
            depth--;
        else if (mark == ',' && !depth && ++operand == statement->operands + OPERAND_LIMIT)
            return false;
    }
    statement->operand_count =
        (size_t)(operand - statement->operands) + (operand->count || operand->bracket);
    return true;
}

bool statement_has(const struct ptx_statement *statement, const char *word) {
    for (size_t i = 1; i < statement->word_count; i++)
        if (token_is(statement->words[i], word))
            return true;
    return false;
}

int statement_choice(const struct ptx_statement *statement, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (statement_has(statement, words[i]))
            return i;
    return -1;
}

enum state_space statement_space(const struct ptx_statement *statement) {
    enum state_space space = SPACE_GENERIC;
    for (size_t i = 1; i < statement->word_count && !space; i++)
        space = declaration_space(statement->words[i]);
    return space;
}
