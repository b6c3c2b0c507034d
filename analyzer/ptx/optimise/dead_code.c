#include "analyzer/ptx/optimise/dead_code.h"

enum { FOLDING_WINDOW = 256 };

struct liveness {
    struct ir *ir;
    bool *needed, *kept; /* For each register and each instruction. */
    /* Linked lists of the instructions that write each register, from 1. REG_NONE stands for local
     * memory. */
    uint32_t *first_writer, *next_writer;
    ARRAY(uint32_t) waiting;
    uint32_t *renamed, register_count;
};

static void need(struct liveness *liveness, uint32_t reg) {
    if (!liveness->needed[reg])
        ARRAY_PUSH(liveness->waiting, reg);
    liveness->needed[reg] = true;
}

static void keep(struct liveness *liveness, uint32_t index) {
    const struct ir_instruction *instruction = &liveness->ir->instructions.items[index];
    liveness->kept[index] = true;
    if (instruction->guard)
        need(liveness, instruction->guard);
    for (size_t i = 0; i < SOURCE_LIMIT; i++)
        if (instruction->sources[i])
            need(liveness, instruction->sources[i]);
    if (instruction->opcode == OP_LOAD && instruction->space != SPACE_PARAM &&
        liveness->ir->local_bytes)
        need(liveness, REG_NONE);
}

static void mark(struct liveness *liveness, const flow_graph *flow) {
    ARRAY_EACH (block, *flow) {
        if (block->condition)
            need(liveness, block->condition);
        for (uint32_t i = block->first; i < block->first + block->count; i++) {
            const struct ir_instruction *instruction = &liveness->ir->instructions.items[i];
            if (instruction->opcode >= OP_ACCESS) {
                keep(liveness, i);
            } else if (instruction->result || instruction->opcode == OP_STORE) {
                liveness->next_writer[i] = liveness->first_writer[instruction->result];
                liveness->first_writer[instruction->result] = i + 1;
            }
        }
    }
    while (liveness->waiting.count) {
        uint32_t reg = liveness->waiting.items[--liveness->waiting.count];
        for (uint32_t at = liveness->first_writer[reg]; at; at = liveness->next_writer[at - 1])
            keep(liveness, at - 1);
    }
}

static void rename_register(struct liveness *liveness, uint32_t *reg) {
    if (*reg < FIXED_REGISTERS)
        return;
    if (!liveness->renamed[*reg])
        liveness->renamed[*reg] = liveness->register_count++;
    *reg = liveness->renamed[*reg];
}

static bool same_location(struct ptx_location a, struct ptx_location b) {
    return a.file == b.file && a.line == b.line;
}

/* Adds a count of FLOPs to an equal one among the last `count` instructions of `ir`. */
static bool fold_flops(struct ir *ir, size_t count, const struct ir_instruction *flops,
                       const struct ir_site *site) {
    for (size_t back = 1; back <= MIN(count, FOLDING_WINDOW) && !flops->guard; back++) {
        struct ir_instruction *earlier = &ir->instructions.items[ir->instructions.count - back];
        if (earlier->opcode != OP_FLOPS || earlier->guard)
            continue;
        const struct ir_site *other = &ir->sites.items[earlier->target];
        if (other->unit == site->unit && same_location(other->location, site->location) &&
            same_location(other->kernel_location, site->kernel_location)) {
            earlier->offset += flops->offset;
            return true;
        }
    }
    return false;
}

static void copy_block(struct liveness *liveness, const struct ir *old, struct basic_block *block) {
    struct ir *ir = liveness->ir;
    uint32_t first = (uint32_t)ir->instructions.count;
    for (uint32_t i = block->first; i < block->first + block->count; i++) {
        struct ir_instruction instruction = old->instructions.items[i];
        if (!liveness->kept[i])
            continue;
        if (instruction.opcode >= OP_ACCESS) {
            const struct ir_site *site = &old->sites.items[instruction.target];
            if (instruction.opcode == OP_FLOPS &&
                fold_flops(ir, ir->instructions.count - first, &instruction, site))
                continue;
            instruction.target = (uint32_t)ir->sites.count;
            ARRAY_PUSH(ir->sites, site[0]);
            if (instruction.opcode == OP_ACCESS && instruction.space == SPACE_GENERIC)
                ARRAY_PUSH(ir->sites, site[1]);
        }
        rename_register(liveness, &instruction.guard);
        rename_register(liveness, &instruction.result);
        for (size_t k = 0; k < SOURCE_LIMIT; k++)
            rename_register(liveness, &instruction.sources[k]);
        ARRAY_PUSH(ir->instructions, instruction);
    }
    rename_register(liveness, &block->condition);
    block->first = first;
    block->count = (uint32_t)ir->instructions.count - first;
}

static void rebuild(struct liveness *liveness, flow_graph *flow) {
    struct ir *ir = liveness->ir, old = *ir;
    ir->instructions = (__typeof__(ir->instructions)){0};
    ir->sites = (__typeof__(ir->sites)){0};
    ir->constants.count = 0;
    ARRAY_EACH (constant, old.constants) {
        if (!liveness->needed[constant->reg])
            continue;
        rename_register(liveness, &constant->reg);
        ir->constants.items[ir->constants.count++] = *constant;
    }
    ARRAY_EACH (block, *flow)
        copy_block(liveness, &old, block);
    ir->register_count = liveness->register_count;
    if (!liveness->needed[REG_NONE])
        ir->local_bytes = 0;
    ARRAY_FREE(old.instructions);
    ARRAY_FREE(old.sites);
}

void dead_code_remove(struct ir *ir, flow_graph *flow) {
    size_t registers = ir->register_count, instructions = ir->instructions.count + 1;
    struct liveness liveness = {.ir = ir,
                                .needed = memory_zeroed(registers, sizeof(bool)),
                                .kept = memory_zeroed(instructions, sizeof(bool)),
                                .first_writer = memory_zeroed(registers, sizeof(uint32_t)),
                                .next_writer = memory_zeroed(instructions, sizeof(uint32_t)),
                                .renamed = memory_zeroed(registers, sizeof(uint32_t)),
                                .register_count = FIXED_REGISTERS};
    mark(&liveness, flow);
    rebuild(&liveness, flow);
    free(liveness.needed);
    free(liveness.kept);
    free(liveness.first_writer);
    free(liveness.next_writer);
    free(liveness.renamed);
    ARRAY_FREE(liveness.waiting);
}
