/* A kernel in the form that the evaluator runs: calls inlined, and each PTX instruction lowered to
 * simple ones that read registers and write at most one. Constants are registers too. */
#pragma once

#include "analyzer/ptx/estimate.h"
#include "support/array.h"

enum { WARP_LANES = 32, SOURCE_LIMIT = 4 };
#define ALL_LANES UINT32_MAX
#define NO_INDEX UINT32_MAX

enum operation {
    /* Each lane from its own sources: see arithmetic.h. */
    OP_MOVE, /* Also converts. */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MULTIPLY_HIGH,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_MINIMUM,
    OP_MAXIMUM,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_COMPARE, /* `variant` is the set of `enum ordering` that gives true. */
    OP_SELECT,
    OP_COUNT_ONES,
    OP_LEADING_ZEROS,
    OP_REVERSE_BITS,
    OP_EXTRACT_BITS,
    OP_INSERT_BITS,
    OP_PERMUTE_BYTES,
    OP_TRUTH_TABLE,
    OP_FUSED_MULTIPLY_ADD,
    OP_SQUARE_ROOT,
    /* Across the warp. */
    OP_SHUFFLE,          /* `variant` is an `enum shuffle`. */
    OP_SHUFFLE_IN_RANGE, /* Its predicate. */
    OP_BALLOT,
    /* A result that cannot be known; `variant` is the `enum doubt`. */
    OP_FORGET,
    /* The value of a load from, or a store of the second source to, the first plus `offset`. */
    OP_LOAD,
    OP_STORE,
    /* What is counted, at site `target`. */
    OP_ACCESS, /* Only in lanes where the second source is not zero. */
    OP_FLOPS,  /* `offset` for each lane. */
    OP_UNMODELLED,
    /* Control. */
    OP_BRANCH, /* To instruction `target`. */
    OP_TRAP,
};

enum ordering { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_NAN = 8 };
enum shuffle { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX };

/* The `variant` of a move from a real. */
enum rounding { ROUND_NONE, ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP };

/* Why a value is unknown. Where both apply, the greater is told. */
enum doubt { DOUBT_NONE, DOUBT_UNMODELLED, DOUBT_DATA };

enum space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM, SPACE_CONSTANT };

/* Where a space other than global memory appears among generic addresses. */
#define SPACE_WINDOW(space) ((UINT64_C(0xfff0) | (space)) << 48)

enum type_kind { TYPE_NONE, TYPE_UNSIGNED, TYPE_SIGNED, TYPE_REAL, TYPE_OPAQUE };

struct type {
    uint8_t kind, bits;
};

/* A real, and the bits in which a register holds it. */
union real {
    uint64_t bits;
    float narrow;
    double wide;
};

#define TYPE_PREDICATE ((struct type){TYPE_UNSIGNED, 1})
#define TYPE_U32 ((struct type){TYPE_UNSIGNED, 32})
#define TYPE_U64 ((struct type){TYPE_UNSIGNED, 64})

/* The first registers of every kernel. Each group of three is x, y and z. */
enum fixed_register {
    REG_NONE, /* Reads as zero; never written. */
    REG_THREAD,
    REG_BLOCK = REG_THREAD + 3,
    REG_BLOCK_SIZE = REG_BLOCK + 3,
    REG_GRID_SIZE = REG_BLOCK_SIZE + 3,
    REG_CLUSTER_SIZE = REG_GRID_SIZE + 3,
    REG_LANE = REG_CLUSTER_SIZE + 3,
    REG_DYNAMIC_SHARED_BYTES,
    FIXED_REGISTERS,
};

struct instruction {
    uint8_t operation, variant, space;
    bool guard_negated;
    struct type type, source_type;
    uint32_t guard, result, sources[SOURCE_LIMIT];
    uint32_t target;
    int64_t offset;
};

struct constant {
    uint32_t reg, origin;
    uint64_t value;
};

/* Something that addresses are made from: a variable, or eight bytes of the arguments. */
struct origin {
    enum space space;
    char *name; /* NULL for an argument. */
};

struct parameter {
    uint32_t offset, size_bytes;
    uint32_t first_origin; /* One for each eight bytes. */
};

/* An instruction that is counted. A generic access has two: global, then shared. */
struct code_site {
    enum ptx_site_kind kind;
    enum ptx_unit unit;
    uint32_t width_bytes;
    bool atomic, mergeable;
    struct ptx_location location, kernel_location;
};

struct code {
    ARRAY(struct instruction) instructions;
    ARRAY(struct constant) constants;
    ARRAY(struct origin) origins; /* The first stands for none. */
    ARRAY(struct parameter) parameters;
    ARRAY(struct code_site) sites;
    uint32_t register_count, argument_bytes, local_bytes;
    uint32_t cluster[3]; /* Zero unless fixed by the kernel. */
    struct ptx_location location;
};

/* `value` as `type` holds it: cut to its width, then extended by its sign. */
static inline uint64_t type_extend(struct type type, uint64_t value) {
    unsigned spare = (64 - type.bits) & 63;
    uint64_t sign = type.kind == TYPE_SIGNED ? (UINT64_C(1) << 63) >> spare : 0;
    return ((value & (UINT64_MAX >> spare)) ^ sign) - sign;
}

#define EACH_LANE(lane, mask)                                                                      \
    for (uint32_t rest_ = (mask), (lane); rest_ && ((lane) = __builtin_ctz(rest_), true);          \
         rest_ &= rest_ - 1)
