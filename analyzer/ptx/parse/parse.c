#include "analyzer/ptx/parse/parse.h"

#include "analyzer/ptx/parse/lower.h"
#include "analyzer/ptx/parse/source_lines.h"

enum {
    STATEMENT_LIMIT = 1000000,
    INSTRUCTION_LIMIT = 2000000,
    INLINING_LIMIT = 200000, /* Past this many statements, calls are no longer followed. */
    CALL_DEPTH_LIMIT = 48,
    RECURSION_LIMIT = 4,
    SCOPE_DEPTH_LIMIT = 64,
    ARGUMENT_LIMIT_BYTES = 65536,
};

struct jump {
    uint32_t instruction, scope;
    struct token label; /* Empty for a return. */
};

struct parser {
    struct builder builder;
    const struct ptx_module *module;
    struct error *error;
    size_t statements;
    ARRAY(uint32_t) exits;
    struct statement statement;
};

typedef ARRAY(struct symbol) symbols;

/* One inlined call, or the kernel. */
struct frame {
    const struct frame *caller;
    const struct function *function;
    struct lexer lexer;
    struct locator locator;
    symbols results, arguments; /* The caller's. */
    ARRAY(struct jump) jumps;
};

static bool parse_function(struct parser *parser, struct frame *frame);

static uint32_t next_instruction(const struct parser *parser) {
    return (uint32_t)parser->builder.code->instructions.count;
}

static void add_jump(struct parser *parser, struct frame *frame, struct token label) {
    ARRAY_PUSH(frame->jumps, (struct jump){next_instruction(parser), parser->builder.scope, label});
    builder_emit(&parser->builder, (struct instruction){.operation = OP_BRANCH});
}

static void add_jump_table(struct parser *parser, struct frame *frame) {
    struct builder *builder = &parser->builder;
    const struct operand *operands = parser->statement.operands;
    uint32_t index = builder_read(builder, operands[0].terms, TYPE_U32);
    struct symbol table = builder_find(builder, builder->scope, operands[1].terms->name);
    struct lexer labels = lexer_start(table.kind == SYMBOL_TARGETS ? table.text : "");
    for (uint64_t i = 0; labels.token.kind == TOKEN_NAME; i++) {
        struct token label = lexer_take(&labels);
        bool is_last = !lexer_accept(&labels, ",");
        if (!is_last)
            builder->guard = builder_compare(builder, ORDER_EQUAL, TYPE_U32, index,
                                             builder_constant(builder, i));
        add_jump(parser, frame, label);
        builder->guard = REG_NONE;
    }
}

static bool can_inline(const struct parser *parser, const struct frame *frame,
                       const struct function *callee) {
    int depth = 0, repeats = 0;
    for (; frame; frame = frame->caller, depth++)
        repeats += frame->function == callee;
    return callee && !callee->is_kernel && depth < CALL_DEPTH_LIMIT && repeats < RECURSION_LIMIT &&
           parser->statements < INLINING_LIMIT;
}

/* A call that is not followed: through a pointer, too deep, or to a function without PTX. */
static void add_opaque_call(struct builder *builder, struct token name) {
    if (token_is(name, "__assertfail"))
        builder_emit(builder, (struct instruction){.operation = OP_TRAP});
    if (token_is(name, "__assertfail") || token_is(name, "vprintf"))
        return;
    for (enum ptx_site_kind kind = 0; kind < PTX_SITE_KINDS; kind++)
        builder_unmodelled(builder, kind);
    /* It may also write any local variable. */
    builder_emit(builder, (struct instruction){OP_STORE, .space = SPACE_LOCAL, .type = TYPE_U64,
                                               .sources = {builder_register(builder)}});
}

static symbols read_symbols(struct builder *builder, const struct operand *list) {
    symbols found = {0};
    for (const struct term *term = list->terms; term < list->terms + list->count; term++) {
        struct symbol symbol = {0};
        if (term->kind == TERM_NAME)
            symbol = builder_resolve(builder, term->name);
        if (symbol.kind != SYMBOL_SLOT && symbol.kind != SYMBOL_REGISTER)
            symbol = (struct symbol){SYMBOL_REGISTER, .index = builder_register(builder)};
        if (term->kind == TERM_INTEGER)
            builder_move(builder, TYPE_U64, symbol.index, builder_constant(builder, term->integer));
        ARRAY_PUSH(found, symbol);
    }
    return found;
}

static bool add_call(struct parser *parser, struct frame *frame) {
    struct builder *builder = &parser->builder;
    const struct operand *operands = parser->statement.operands;
    const struct operand *name = &operands[operands[0].bracket == '('];
    const struct function *function = NULL;
    if (name->terms->kind == TERM_NAME)
        function = module_function(parser->module, builder->unit, name->terms->name);
    if (!can_inline(parser, frame, function)) {
        add_opaque_call(builder, name->terms->name);
        return true;
    }
    struct frame callee = {frame, function,
                           .locator = {builder->location, builder->kernel_location, {0}}};
    if (name != operands)
        callee.results = read_symbols(builder, operands);
    callee.arguments = read_symbols(builder, name + 1);
    uint32_t scope = builder->scope, function_scope = builder->function_scope;
    bool parsed = parse_function(parser, &callee);
    builder->scope = scope;
    builder->function_scope = function_scope;
    builder->unit = frame->function->unit;
    builder->location = callee.locator.caller;
    builder->kernel_location = callee.locator.kernel_line;
    return parsed;
}

/* These become many instructions with guards of their own, so a guard jumps over them. */
static bool add_compound(struct parser *parser, struct frame *frame, bool is_call) {
    struct builder *builder = &parser->builder;
    uint32_t bypass = builder->guard ? next_instruction(parser) : NO_INDEX;
    if (builder->guard) {
        builder->guard_negated = !builder->guard_negated;
        builder_emit(builder, (struct instruction){.operation = OP_BRANCH});
    }
    builder->guard = REG_NONE;
    builder->guard_negated = false;
    if (!is_call)
        add_jump_table(parser, frame);
    else if (!add_call(parser, frame))
        return false;
    if (bypass != NO_INDEX)
        builder->code->instructions.items[bypass].target = next_instruction(parser);
    return true;
}

static bool add_instruction(struct parser *parser, struct frame *frame, struct token opcode) {
    struct builder *builder = &parser->builder;
    const struct statement *statement = &parser->statement;
    if (opcode.kind != TOKEN_NAME || !statement_take(&parser->statement, opcode, &frame->lexer))
        return error_set(parser->error, "the PTX is damaged near \"%.*s\"",
                         (int)MIN(strcspn(opcode.text, "\n"), 40), opcode.text);
    struct token name = statement->words[0];
    if (token_is(name, "call") || token_is(name, "brx"))
        return add_compound(parser, frame, token_is(name, "call"));
    if (token_is(name, "bra") || token_is(name, "ret")) {
        add_jump(parser, frame, statement->operands[0].terms->name);
    } else if (token_is(name, "exit")) {
        ARRAY_PUSH(parser->exits, next_instruction(parser));
        builder_emit(builder, (struct instruction){.operation = OP_BRANCH});
    } else if (token_is(name, "trap")) {
        builder_emit(builder, (struct instruction){.operation = OP_TRAP});
    } else if (!lower_memory(builder, statement)) {
        lower_flops(builder, statement);
        lower_value(builder, statement);
    }
    return true;
}

static void add_label(struct parser *parser, struct lexer *lexer, struct token name) {
    struct symbol label = {SYMBOL_LABEL, .index = next_instruction(parser)};
    if (lexer_accept(lexer, ".branchtargets")) {
        label = (struct symbol){SYMBOL_TARGETS, .text = lexer->token.text};
        lexer_skip_statement(lexer);
    }
    builder_define(&parser->builder, name, label);
}

static bool add_statement(struct parser *parser, struct frame *frame) {
    struct builder *builder = &parser->builder;
    struct lexer *lexer = &frame->lexer;
    if (lexer_accept(lexer, "@")) {
        bool negated = lexer_accept(lexer, "!");
        struct term guard = {TERM_NAME, .name = lexer_take(lexer)};
        builder->guard = builder_target(builder, &guard);
        builder->guard_negated = negated;
    }
    struct token first = lexer_take(lexer);
    bool added = true;
    if (lexer_accept(lexer, ":"))
        add_label(parser, lexer, first);
    else
        added = add_instruction(parser, frame, first);
    builder->guard = REG_NONE;
    builder->guard_negated = false;
    return added;
}

static struct symbol declare(struct builder *builder, const struct declaration *declared) {
    if (!declared->is_register && declared->space != SPACE_PARAM)
        return builder_allocate(builder, declared);
    return (struct symbol){declared->is_register ? SYMBOL_REGISTER : SYMBOL_SLOT,
                           .index = builder_register(builder),
                           .is_predicate = declared->is_predicate};
}

/* Numbered registers such as `%r<90>` come to be when they are first used; but predicates now,
 * since `cp.async` needs to know one. */
static void declare_numbered(struct parser *parser, const struct declaration *declared,
                             uint64_t count) {
    for (uint64_t i = 0; declared->is_predicate && i < count; i++) {
        if (parser->statements++ > STATEMENT_LIMIT)
            return;
        char *name = memory_format("%.*s%u", (int)MIN(declared->name.length, NAME_MAX),
                                   declared->name.text, (unsigned)i);
        builder_define(&parser->builder, (struct token){TOKEN_NAME, name, strlen(name)},
                       declare(&parser->builder, declared));
        free(name);
    }
}

static void add_declarations(struct parser *parser, struct lexer *lexer) {
    struct declaration declared = declaration_take(lexer);
    while (declared.name.length) {
        if (lexer_accept(lexer, "<"))
            declare_numbered(parser, &declared, lexer_take_integer(lexer));
        else
            builder_define(&parser->builder, declared.name, declare(&parser->builder, &declared));
        lexer_accept(lexer, ">");
        if (!lexer_accept(lexer, ","))
            break;
        declared.name = lexer_take(lexer);
    }
    lexer_skip_statement(lexer);
}

/* The kernel's first location is that of its declaration. */
static void take_location(struct builder *builder, struct frame *frame, struct lexer *lexer) {
    locator_take(&frame->locator, builder, lexer);
    if (!builder->code->location.file)
        builder->code->location = builder->kernel_location;
}

static bool parse_body(struct parser *parser, struct frame *frame) {
    struct builder *builder = &parser->builder;
    struct lexer *lexer = &frame->lexer;
    for (int depth = 0; depth < SCOPE_DEPTH_LIMIT;) {
        if (parser->statements++ > STATEMENT_LIMIT || next_instruction(parser) > INSTRUCTION_LIMIT)
            return error_set(parser->error, "the kernel is over the limit of %d PTX statements",
                             STATEMENT_LIMIT);
        if (lexer_accept(lexer, "{")) {
            builder_open_scope(builder, builder->scope);
            depth++;
        } else if (lexer_accept(lexer, "}")) {
            if (!depth--)
                return true;
            builder->scope = builder->parent_scopes.items[builder->scope];
        } else if (lexer_accept(lexer, ".loc")) {
            take_location(builder, frame, lexer);
        } else if (declaration_starts(lexer->token)) {
            add_declarations(parser, lexer);
        } else if (lexer->token.kind == TOKEN_DIRECTIVE || token_is(lexer->token, ";")) {
            lexer_skip_statement(lexer);
        } else if (!add_statement(parser, frame)) {
            return false;
        }
    }
    return error_set(parser->error, "the PTX nests over the limit of %d deep", SCOPE_DEPTH_LIMIT);
}

static struct symbol add_kernel_parameter(struct builder *builder,
                                          const struct declaration *declared) {
    struct code *code = builder->code;
    struct symbol symbol = builder_allocate(builder, declared);
    uint64_t end = builder->used_bytes[SPACE_PARAM];
    code->argument_bytes = (uint32_t)MIN(end, ARGUMENT_LIMIT_BYTES + 1);
    if (end > ARGUMENT_LIMIT_BYTES || declared->space != SPACE_PARAM)
        return symbol;
    struct parameter parameter = {(uint32_t)end - declared->size_bytes, declared->size_bytes,
                                  (uint32_t)code->origins.count};
    ARRAY_PUSH(code->parameters, parameter);
    for (uint32_t offset = parameter.offset; offset + 8 <= end; offset += 8)
        ARRAY_PUSH(code->origins, (struct origin){SPACE_GLOBAL, NULL});
    return symbol;
}

/* A callee shares its caller's slots and result registers, and gets copies of the rest. */
static void bind_parameters(struct parser *parser, struct frame *frame, const symbols *actual) {
    struct builder *builder = &parser->builder;
    if (!lexer_accept(&frame->lexer, "("))
        return;
    for (size_t i = 0; declaration_starts(frame->lexer.token); i++) {
        struct declaration declared = declaration_take(&frame->lexer);
        struct symbol symbol = !frame->caller      ? add_kernel_parameter(builder, &declared)
                               : i < actual->count ? actual->items[i]
                                                   : declare(builder, &declared);
        if (symbol.kind == SYMBOL_REGISTER && actual == &frame->arguments)
            symbol.index = builder_compute(builder, OP_MOVE, TYPE_U64, symbol.index, REG_NONE);
        builder_define(builder, declared.name, symbol);
        lexer_accept(&frame->lexer, ",");
    }
    lexer_accept(&frame->lexer, ")");
}

static void parse_header(struct parser *parser, struct frame *frame) {
    struct lexer *lexer = &frame->lexer;
    bind_parameters(parser, frame, &frame->results);
    lexer_take(lexer);
    bind_parameters(parser, frame, &frame->arguments);
    while (lexer->token.kind != TOKEN_END && !lexer_accept(lexer, "{")) {
        if (!token_is(lexer_take(lexer), ".reqnctapercluster"))
            continue;
        for (size_t axis = 0; axis < 3; axis++) {
            parser->builder.code->cluster[axis] = (uint32_t)lexer_take_integer(lexer);
            lexer_accept(lexer, ",");
        }
    }
}

static bool resolve_jumps(struct parser *parser, const struct frame *frame) {
    ARRAY_EACH (jump, frame->jumps) {
        struct symbol label = {SYMBOL_LABEL, .index = next_instruction(parser)};
        if (jump->label.length)
            label = builder_find(&parser->builder, jump->scope, jump->label);
        if (label.kind != SYMBOL_LABEL)
            return error_set(parser->error, "the PTX is damaged: it has no label \"%.*s\"",
                             (int)MIN(jump->label.length, 40), jump->label.text);
        parser->builder.code->instructions.items[jump->instruction].target = label.index;
    }
    return true;
}

static bool parse_function(struct parser *parser, struct frame *frame) {
    struct builder *builder = &parser->builder;
    builder->unit = frame->function->unit;
    builder_open_scope(builder, NO_INDEX);
    builder->function_scope = builder->scope;
    if (frame->function->locator) {
        frame->lexer = lexer_start(frame->function->locator);
        take_location(builder, frame, &frame->lexer);
    }
    frame->lexer = lexer_start(frame->function->header);
    parse_header(parser, frame);
    bool parsed = parse_body(parser, frame) && resolve_jumps(parser, frame);
    map_clear(&frame->locator.seen);
    ARRAY_FREE(frame->results);
    ARRAY_FREE(frame->arguments);
    ARRAY_FREE(frame->jumps);
    return parsed;
}

bool parse_kernel(const struct ptx_module *module, const struct function *kernel, struct code *code,
                  struct error *error) {
    struct parser *parser = memory_zeroed(1, sizeof *parser);
    parser->builder.code = code;
    parser->module = module;
    parser->error = error;
    code->register_count = FIXED_REGISTERS;
    ARRAY_PUSH(code->origins, (struct origin){0});
    bool parsed = parse_function(parser, &(struct frame){.function = kernel});
    ARRAY_EACH (exit, parser->exits)
        code->instructions.items[*exit].target = next_instruction(parser);
    code->local_bytes = (uint32_t)MIN(parser->builder.used_bytes[SPACE_LOCAL], UINT32_MAX);
    builder_free(&parser->builder);
    ARRAY_FREE(parser->exits);
    free(parser);
    return parsed;
}

void parse_free(struct code *code) {
    ARRAY_EACH (origin, code->origins)
        free(origin->name);
    ARRAY_FREE(code->instructions);
    ARRAY_FREE(code->constants);
    ARRAY_FREE(code->origins);
    ARRAY_FREE(code->parameters);
    ARRAY_FREE(code->sites);
}
