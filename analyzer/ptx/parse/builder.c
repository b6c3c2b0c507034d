#include "analyzer/ptx/parse/builder.h"

#include "analyzer/ptx/parse/special_registers.h"
#include "support/hash.h"

/* Where variables are put. Only alignment and distance matter. */
#define GLOBAL_VARIABLES_BASE (UINT64_C(0x00f0) << 48)
enum { DYNAMIC_SHARED_BASE = 1 << 20, GLOBAL_ALIGNMENT = 256, SHARED_ALIGNMENT = 16 };

void builder_free(struct builder *builder) {
    ARRAY_FREE(builder->parent_scopes);
    map_clear(&builder->symbols);
    map_clear(&builder->constants);
    map_clear(&builder->variables);
    map_clear(&builder->slots);
}

void builder_open_scope(struct builder *builder, uint32_t parent) {
    builder->scope = (uint32_t)builder->parent_scopes.count;
    ARRAY_PUSH(builder->parent_scopes, parent);
}

static void define_in(struct builder *builder, uint32_t scope, struct token name,
                      struct symbol symbol) {
    uint64_t key[] = {scope, hash_bytes(0, name.text, name.length)};
    *(struct symbol *)memory_check(
        map_put(&builder->symbols, key, sizeof key, sizeof symbol, NULL)) = symbol;
}

void builder_define(struct builder *builder, struct token name, struct symbol symbol) {
    define_in(builder, builder->scope, name, symbol);
}

struct symbol builder_find(const struct builder *builder, uint32_t scope, struct token name) {
    uint64_t key[] = {scope, hash_bytes(0, name.text, name.length)};
    for (; key[0] != NO_INDEX; key[0] = builder->parent_scopes.items[key[0]]) {
        const struct symbol *found = map_get(&builder->symbols, key, sizeof key);
        if (found)
            return *found;
    }
    return (struct symbol){0};
}

uint32_t builder_register(struct builder *builder) {
    return builder->code->register_count++;
}

static uint32_t add_constant(struct builder *builder, uint64_t value, uint32_t origin) {
    uint32_t reg = builder_register(builder);
    ARRAY_PUSH(builder->code->constants, (struct constant){reg, origin, value});
    return reg;
}

uint32_t builder_constant(struct builder *builder, uint64_t value) {
    uint32_t *reg =
        memory_check(map_put(&builder->constants, &value, sizeof value, sizeof *reg, NULL));
    if (!*reg)
        *reg = add_constant(builder, value, 0);
    return *reg;
}

static uint64_t place(struct builder *builder, const struct declaration *variable) {
    if (variable->space == SPACE_SHARED && !variable->size_bytes)
        return DYNAMIC_SHARED_BASE;
    uint64_t least = variable->space == SPACE_GLOBAL   ? GLOBAL_ALIGNMENT
                     : variable->space == SPACE_SHARED ? SHARED_ALIGNMENT
                                                       : 1;
    uint64_t alignment = MAX(variable->alignment, least);
    uint64_t address = roundup(builder->used_bytes[variable->space], alignment);
    builder->used_bytes[variable->space] = address + variable->size_bytes;
    return variable->space == SPACE_GLOBAL ? GLOBAL_VARIABLES_BASE + address : address;
}

struct symbol builder_allocate(struct builder *builder, const struct declaration *variable) {
    struct code *code = builder->code;
    /* By its place in the text: a function that is inlined twice has its variables once. */
    bool added;
    struct symbol *symbol = memory_check(
        map_put(&builder->variables, &variable->name.text, sizeof(char *), sizeof *symbol, &added));
    if (added) {
        uint32_t reg = add_constant(builder, place(builder, variable), code->origins.count);
        *symbol = (struct symbol){SYMBOL_VARIABLE, variable->space, .index = reg};
        char *name = memory_check(strndup(variable->name.text, variable->name.length));
        ARRAY_PUSH(code->origins, (struct origin){variable->space, name});
    }
    return *symbol;
}

struct symbol builder_resolve(struct builder *builder, struct token name) {
    struct symbol symbol = builder_find(builder, builder->scope, name);
    if (symbol.kind)
        return symbol;
    const struct declaration *variable = map_get(&builder->unit->variables, name.text, name.length);
    symbol = variable ? builder_allocate(builder, variable)
                      : (struct symbol){SYMBOL_REGISTER, .index = builder_register(builder)};
    define_in(builder, builder->function_scope, name, symbol);
    return symbol;
}

static uint64_t real_bits(const struct term *term, struct type type) {
    union real number = {term->integer};
    if (type.kind == TYPE_REAL && type.bits == 64)
        number.wide = term->real;
    else if (type.kind == TYPE_REAL)
        number.narrow = (float)term->real;
    return number.bits;
}

/* A register that is never written reads as unknown and unmodelled. */
uint32_t builder_read(struct builder *builder, const struct term *term, struct type type) {
    if (term->kind == TERM_INTEGER)
        return builder_constant(builder, type.bits == 1 ? term->integer != 0 : term->integer);
    if (term->kind == TERM_REAL)
        return builder_constant(builder, real_bits(term, type));
    if (term->kind != TERM_NAME)
        return builder_register(builder);
    uint32_t reg = special_read(builder, term->name);
    if (!reg) {
        struct symbol symbol = builder_resolve(builder, term->name);
        bool readable = symbol.kind == SYMBOL_REGISTER || symbol.kind == SYMBOL_VARIABLE;
        reg = readable ? symbol.index : builder_register(builder);
    }
    if (term->negated)
        return builder_compute(builder, OP_XOR, TYPE_PREDICATE, reg, builder_constant(builder, 1));
    if (term->integer)
        return builder_compute(builder, OP_ADD, TYPE_U64, reg,
                               builder_constant(builder, term->integer));
    return reg;
}

uint32_t builder_target(struct builder *builder, const struct term *term) {
    struct symbol symbol = {0};
    if (term->kind == TERM_NAME)
        symbol = builder_resolve(builder, term->name);
    return symbol.kind == SYMBOL_REGISTER ? symbol.index : builder_register(builder);
}

void builder_emit(struct builder *builder, struct instruction instruction) {
    instruction.guard = builder->guard;
    instruction.guard_negated = builder->guard_negated;
    if (!instruction.source_type.kind)
        instruction.source_type = instruction.type;
    ARRAY_PUSH(builder->code->instructions, instruction);
}

uint32_t builder_compute(struct builder *builder, enum operation operation, struct type type,
                         uint32_t a, uint32_t b) {
    uint32_t result = builder_register(builder);
    builder_emit(builder, (struct instruction){operation, .type = type, .result = result,
                                               .sources = {a, b}});
    return result;
}

uint32_t builder_compare(struct builder *builder, unsigned orderings, struct type type, uint32_t a,
                         uint32_t b) {
    uint32_t result = builder_register(builder);
    builder_emit(builder,
                 (struct instruction){OP_COMPARE, orderings, .type = TYPE_PREDICATE,
                                      .source_type = type, .result = result, .sources = {a, b}});
    return result;
}

void builder_move(struct builder *builder, struct type type, uint32_t to, uint32_t from) {
    if (type.kind != TYPE_SIGNED)
        type = (struct type){TYPE_UNSIGNED, MIN(type.bits, 64)};
    builder_emit(builder,
                 (struct instruction){OP_MOVE, .type = type, .result = to, .sources = {from}});
}

void builder_forget(struct builder *builder, uint32_t reg, enum doubt doubt) {
    builder_emit(builder, (struct instruction){OP_FORGET, doubt, .result = reg});
}

uint32_t builder_site(struct builder *builder, struct code_site site) {
    site.location = builder->location;
    site.kernel_location = builder->kernel_location;
    ARRAY_PUSH(builder->code->sites, site);
    return (uint32_t)builder->code->sites.count - 1;
}

void builder_unmodelled(struct builder *builder, enum ptx_site_kind kind) {
    uint32_t site = builder_site(builder, (struct code_site){.kind = kind});
    builder_emit(builder, (struct instruction){OP_UNMODELLED, .target = site});
}
