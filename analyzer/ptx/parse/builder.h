/* Appends to a kernel's code while it is parsed, and keeps track of what names mean. */
#pragma once

#include "analyzer/ptx/parse/ptx_module.h"
#include "analyzer/ptx/parse/statement.h"

enum symbol_kind {
    SYMBOL_NONE,
    SYMBOL_REGISTER,
    SYMBOL_VARIABLE, /* `index` is a register that holds its address within `space`. */
    SYMBOL_SLOT,     /* A parameter of a call, kept in registers; `index` identifies it. */
    SYMBOL_LABEL,    /* `index` is an instruction. */
    SYMBOL_TARGETS,  /* `text` is a list of labels. */
};

struct symbol {
    enum symbol_kind kind;
    enum space space;
    uint32_t index;
    const char *text;
    bool is_predicate;
};

struct builder {
    struct code *code;
    const struct unit *unit;
    ARRAY(uint32_t) parent_scopes; /* NO_INDEX for a function's own. */
    uint32_t scope, function_scope;
    struct map symbols, constants, variables, slots;
    uint64_t used_bytes[SPACE_CONSTANT + 1];
    /* These go on every instruction and site that is added. */
    uint32_t guard;
    bool guard_negated;
    struct ptx_location location, kernel_location;
};

void builder_free(struct builder *builder);

/* Makes a new scope the current one. */
void builder_open_scope(struct builder *builder, uint32_t parent);
void builder_define(struct builder *builder, struct token name, struct symbol symbol);

/* Looks in `scope` and those around it. SYMBOL_NONE if the name is not there. */
struct symbol builder_find(const struct builder *builder, uint32_t scope, struct token name);

/* Gives a variable or a kernel's parameter its address. */
struct symbol builder_allocate(struct builder *builder, const struct declaration *variable);

/* As `builder_find` from the current scope, then the unit's variables; else a new register. */
struct symbol builder_resolve(struct builder *builder, struct token name);

uint32_t builder_register(struct builder *builder);
uint32_t builder_constant(struct builder *builder, uint64_t value);

/* The register that holds a term's value as `type`. */
uint32_t builder_read(struct builder *builder, const struct term *term, struct type type);

/* The register that a term names; a new one if it names none, as `_` does. */
uint32_t builder_target(struct builder *builder, const struct term *term);

/* Appends an instruction under the current guard. */
void builder_emit(struct builder *builder, struct instruction instruction);

/* Appends `operation` with one type throughout, and returns the new register with its result. */
uint32_t builder_compute(struct builder *builder, enum operation operation, struct type type,
                         uint32_t a, uint32_t b);
uint32_t builder_compare(struct builder *builder, unsigned orderings, struct type type, uint32_t a,
                         uint32_t b);
void builder_move(struct builder *builder, struct type type, uint32_t to, uint32_t from);
void builder_forget(struct builder *builder, uint32_t reg, enum doubt doubt);

/* Adds a site at the current location, and returns its index. */
uint32_t builder_site(struct builder *builder, struct code_site site);

/* Notes that figures of this kind lack whatever happens here, should the kernel get here. */
void builder_unmodelled(struct builder *builder, enum ptx_site_kind kind);
