#include "analyzer/ptx/optimise/load_merging.h"

enum { WIDEST_BYTES = 16, TRACKED_BITS = 4, WORD_BYTES = 4, WINDOW_INSTRUCTIONS = 1024 };
enum { PASS_LIMIT = 64 };

/* The low `count` bits of a register, where every instruction that writes it gives the same. */
struct low_bits {
    bool assigned;
    uint8_t count, value;
};

static struct low_bits low_bits(unsigned count, uint64_t value) {
    count = MIN(count, TRACKED_BITS);
    return (struct low_bits){true, count, value & ((1U << count) - 1)};
}

static unsigned zeros(struct low_bits bits) {
    return (unsigned)__builtin_ctz(bits.value | 1U << bits.count);
}

static struct low_bits either(struct low_bits a, struct low_bits b) {
    if (!a.assigned || !b.assigned)
        return a.assigned ? a : b;
    return low_bits(zeros(low_bits(MIN(a.count, b.count), a.value ^ b.value)), a.value);
}

static struct low_bits result_bits(const struct ir_instruction *instruction, struct low_bits a,
                                   struct low_bits b) {
    unsigned both = MIN(a.count, b.count);
    if (instruction->type.kind == TYPE_REAL || instruction->source_type.kind == TYPE_REAL)
        return low_bits(0, 0);
    switch (instruction->opcode) {
    case OP_MOVE:
        return a;
    case OP_ADD:
        return low_bits(both, (uint64_t)a.value + b.value);
    case OP_SUBTRACT:
        return low_bits(both, (uint64_t)a.value - b.value);
    case OP_OR:
        return low_bits(both, a.value | b.value);
    case OP_XOR:
        return low_bits(both, a.value ^ b.value);
    case OP_AND:
        return low_bits(MAX(both, MAX(zeros(a), zeros(b))), a.value & b.value);
    case OP_MULTIPLY:
        return low_bits(MIN(a.count + zeros(b), b.count + zeros(a)), (uint64_t)a.value * b.value);
    case OP_SHIFT_LEFT: /* The amount is at least its low bits. */
        return b.count == TRACKED_BITS && a.count + b.value < TRACKED_BITS
                   ? low_bits(a.count + b.value, (uint64_t)a.value << b.value)
                   : low_bits(zeros(a) + b.value, 0);
    case OP_SELECT:
        return either(a, b);
    default:
        return low_bits(0, 0);
    }
}

/* A fixed-point iteration: each register starts unconstrained, and every write to it can only
 * lower its known bits. False if that does not converge. */
static bool find_low_bits(const struct ir *ir, struct low_bits *bits) {
    for (uint32_t reg = 0; reg < FIXED_REGISTERS; reg++)
        bits[reg] = low_bits(0, 0);
    ARRAY_EACH (constant, ir->constants)
        bits[constant->reg] = low_bits(TRACKED_BITS, constant->value);
    for (int pass = 0; pass < PASS_LIMIT; pass++) {
        bool changed = false;
        ARRAY_EACH (instruction, ir->instructions) {
            struct low_bits a = bits[instruction->sources[0]], b = bits[instruction->sources[1]];
            if (instruction->opcode < OP_SHUFFLE && (!a.assigned || !b.assigned))
                continue;
            struct low_bits *old = &bits[instruction->result];
            struct low_bits new = either(*old, result_bits(instruction, a, b));
            changed |= !old->assigned || new.count != old->count;
            *old = new;
        }
        if (!changed)
            return true;
    }
    return false;
}

static bool is_candidate(const struct ir *ir, const struct ir_instruction *instruction) {
    if (instruction->opcode != OP_ACCESS || instruction->space != SPACE_SHARED)
        return false;
    const struct ir_site *site = &ir->sites.items[instruction->target];
    return site->mergeable && site->width_bytes >= WORD_BYTES && !instruction->guard;
}

static bool ends_window(const struct ir *ir, const struct ir_instruction *first,
                        const struct ir_instruction *later) {
    return later->result == first->sources[0] ||
           (later->opcode == OP_ACCESS && later->space != SPACE_GLOBAL &&
            ir->sites.items[later->target].kind != PTX_SHARED_LOAD);
}

/* Widens `first` to the aligned `width` bytes around it, if loads before `end` cover them all. */
static bool try_width(struct ir *ir, struct ir_instruction *first, const struct ir_instruction *end,
                      struct low_bits base, uint32_t width) {
    if (1U << base.count < width || ir->sites.items[first->target].width_bytes >= width)
        return false;
    uint64_t start = (uint64_t)first->offset - ((uint64_t)first->offset + base.value) % width;
    struct ir_instruction *parts[WIDEST_BYTES / WORD_BYTES];
    uint32_t covered = 0, all = (1U << width) - 1, part_count = 0;
    for (struct ir_instruction *at = first; at < end && !ends_window(ir, first, at); at++) {
        uint64_t place = (uint64_t)at->offset - start;
        if (place >= width || at->sources[0] != first->sources[0] || !is_candidate(ir, at))
            continue;
        uint64_t bytes = ((UINT64_C(1) << ir->sites.items[at->target].width_bytes) - 1) << place;
        if (bytes & (covered | ~(uint64_t)all))
            continue;
        covered |= (uint32_t)bytes;
        parts[part_count++] = at;
    }
    if (covered != all || parts[0] != first)
        return false;
    for (uint32_t i = 1; i < part_count; i++)
        *parts[i] = (struct ir_instruction){.opcode = OP_MOVE};
    first->offset = (int64_t)start;
    ir->sites.items[first->target].width_bytes = width;
    return true;
}

void load_merging_apply(struct ir *ir, const flow_graph *flow) {
    struct low_bits *bits = memory_zeroed(ir->register_count, sizeof *bits);
    bool converged = find_low_bits(ir, bits);
    ARRAY_EACH (block, *flow) {
        for (uint32_t i = 0; converged && i < block->count; i++) {
            struct ir_instruction *at = &ir->instructions.items[block->first + i];
            const struct ir_instruction *end = at + MIN(block->count - i, WINDOW_INSTRUCTIONS);
            struct low_bits base = bits[at->sources[0]];
            if (is_candidate(ir, at) && !try_width(ir, at, end, base, WIDEST_BYTES))
                try_width(ir, at, end, base, WIDEST_BYTES / 2);
        }
    }
    free(bits);
}
