#include "analyzer/ptx/optimise/dead_code.h"

enum { FOLDING_WINDOW = 256 };

struct slicer {
    struct code *code;
    bool *needed, *kept; /* For each register and each instruction. */
    /* Linked lists of the instructions that write each register, from 1. REG_NONE stands for local
     * memory. */
    uint32_t *first_writer, *next_writer;
    ARRAY(uint32_t) waiting;
    uint32_t *renamed, register_count;
};

static void need(struct slicer *slicer, uint32_t reg) {
    if (!slicer->needed[reg])
        ARRAY_PUSH(slicer->waiting, reg);
    slicer->needed[reg] = true;
}

static void keep(struct slicer *slicer, uint32_t index) {
    const struct instruction *instruction = &slicer->code->instructions.items[index];
    slicer->kept[index] = true;
    if (instruction->guard)
        need(slicer, instruction->guard);
    for (size_t i = 0; i < SOURCE_LIMIT; i++)
        if (instruction->sources[i])
            need(slicer, instruction->sources[i]);
    if (instruction->operation == OP_LOAD && instruction->space != SPACE_PARAM &&
        slicer->code->local_bytes)
        need(slicer, REG_NONE);
}

static void mark(struct slicer *slicer, const blocks *flow) {
    ARRAY_EACH (block, *flow) {
        if (block->condition)
            need(slicer, block->condition);
        for (uint32_t i = block->first; i < block->first + block->count; i++) {
            const struct instruction *instruction = &slicer->code->instructions.items[i];
            if (instruction->operation >= OP_ACCESS) {
                keep(slicer, i);
            } else if (instruction->result || instruction->operation == OP_STORE) {
                slicer->next_writer[i] = slicer->first_writer[instruction->result];
                slicer->first_writer[instruction->result] = i + 1;
            }
        }
    }
    while (slicer->waiting.count) {
        uint32_t reg = slicer->waiting.items[--slicer->waiting.count];
        for (uint32_t at = slicer->first_writer[reg]; at; at = slicer->next_writer[at - 1])
            keep(slicer, at - 1);
    }
}

static void rename_register(struct slicer *slicer, uint32_t *reg) {
    if (*reg < FIXED_REGISTERS)
        return;
    if (!slicer->renamed[*reg])
        slicer->renamed[*reg] = slicer->register_count++;
    *reg = slicer->renamed[*reg];
}

static bool same_location(struct ptx_location a, struct ptx_location b) {
    return a.file == b.file && a.line == b.line;
}

/* Adds a count of FLOPs to an equal one among the last `count` instructions of `code`. */
static bool fold_flops(struct code *code, size_t count, const struct instruction *flops,
                       const struct code_site *site) {
    for (size_t back = 1; back <= MIN(count, FOLDING_WINDOW) && !flops->guard; back++) {
        struct instruction *earlier = &code->instructions.items[code->instructions.count - back];
        if (earlier->operation != OP_FLOPS || earlier->guard)
            continue;
        const struct code_site *other = &code->sites.items[earlier->target];
        if (other->unit == site->unit && same_location(other->location, site->location) &&
            same_location(other->kernel_location, site->kernel_location)) {
            earlier->offset += flops->offset;
            return true;
        }
    }
    return false;
}

static void copy_block(struct slicer *slicer, const struct code *old, struct basic_block *block) {
    struct code *code = slicer->code;
    uint32_t first = (uint32_t)code->instructions.count;
    for (uint32_t i = block->first; i < block->first + block->count; i++) {
        struct instruction instruction = old->instructions.items[i];
        if (!slicer->kept[i])
            continue;
        if (instruction.operation >= OP_ACCESS) {
            const struct code_site *site = &old->sites.items[instruction.target];
            if (instruction.operation == OP_FLOPS &&
                fold_flops(code, code->instructions.count - first, &instruction, site))
                continue;
            instruction.target = (uint32_t)code->sites.count;
            ARRAY_PUSH(code->sites, site[0]);
            if (instruction.operation == OP_ACCESS && instruction.space == SPACE_GENERIC)
                ARRAY_PUSH(code->sites, site[1]);
        }
        rename_register(slicer, &instruction.guard);
        rename_register(slicer, &instruction.result);
        for (size_t k = 0; k < SOURCE_LIMIT; k++)
            rename_register(slicer, &instruction.sources[k]);
        ARRAY_PUSH(code->instructions, instruction);
    }
    rename_register(slicer, &block->condition);
    block->first = first;
    block->count = (uint32_t)code->instructions.count - first;
}

static void rebuild(struct slicer *slicer, blocks *flow) {
    struct code *code = slicer->code, old = *code;
    code->instructions = (__typeof__(code->instructions)){0};
    code->sites = (__typeof__(code->sites)){0};
    code->constants.count = 0;
    ARRAY_EACH (constant, old.constants) {
        if (!slicer->needed[constant->reg])
            continue;
        rename_register(slicer, &constant->reg);
        code->constants.items[code->constants.count++] = *constant;
    }
    ARRAY_EACH (block, *flow)
        copy_block(slicer, &old, block);
    code->register_count = slicer->register_count;
    if (!slicer->needed[REG_NONE])
        code->local_bytes = 0;
    ARRAY_FREE(old.instructions);
    ARRAY_FREE(old.sites);
}

void slice_kernel(struct code *code, blocks *flow) {
    size_t registers = code->register_count, instructions = code->instructions.count + 1;
    struct slicer slicer = {.code = code,
                            .needed = memory_zeroed(registers, sizeof(bool)),
                            .kept = memory_zeroed(instructions, sizeof(bool)),
                            .first_writer = memory_zeroed(registers, sizeof(uint32_t)),
                            .next_writer = memory_zeroed(instructions, sizeof(uint32_t)),
                            .renamed = memory_zeroed(registers, sizeof(uint32_t)),
                            .register_count = FIXED_REGISTERS};
    mark(&slicer, flow);
    rebuild(&slicer, flow);
    free(slicer.needed);
    free(slicer.kept);
    free(slicer.first_writer);
    free(slicer.next_writer);
    free(slicer.renamed);
    ARRAY_FREE(slicer.waiting);
}
