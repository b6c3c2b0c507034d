#include "analyzer/ptx/evaluate/execute.h"

#include "analyzer/ptx/evaluate/access.h"
#include "analyzer/ptx/evaluate/arithmetic.h"
#include "analyzer/ptx/evaluate/induction.h"

#include <stddef.h>
#include <string.h>

enum { PROBE_STEPS = 4 };

typedef const struct warp_value *const source_values[SOURCE_LIMIT];

/* Both are the same pointer, or only one is a pointer. */
static uint32_t common_origin(uint32_t a, uint32_t b) {
    return a && b && a != b ? 0 : a | b;
}

static uint32_t result_origin(const struct instruction *instruction, source_values sources) {
    uint32_t a = sources[0]->origin, b = sources[1]->origin;
    switch (instruction->operation) {
    case OP_MOVE:
    case OP_SHUFFLE:
        return a;
    case OP_SUBTRACT:
        return b ? 0 : a;
    case OP_ADD:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SELECT:
        return common_origin(a, b);
    default:
        return 0;
    }
}

/* A choice needs only the side that it takes, and a false predicate decides an `and`. */
static uint32_t known_lanes(const struct instruction *instruction, source_values sources) {
    const struct warp_value *a = sources[0], *b = sources[1];
    uint32_t known = a->known & b->known & sources[2]->known & sources[3]->known;
    if (known == ALL_LANES)
        return known;
    if (instruction->operation == OP_SELECT) {
        uint32_t first = value_true_lanes(sources[2]);
        return sources[2]->known & ((first & a->known) | (~first & b->known));
    }
    if (instruction->type.bits != 1 ||
        (instruction->operation != OP_AND && instruction->operation != OP_OR))
        return known;
    uint32_t flip = instruction->operation == OP_AND ? ALL_LANES : 0;
    return known | (a->known & (value_true_lanes(a) ^ flip)) |
           (b->known & (value_true_lanes(b) ^ flip));
}

static void compute_lanes(struct machine *machine, const struct instruction *instruction,
                          source_values sources, uint32_t lanes, struct warp_value *result) {
    result->known = known_lanes(instruction, sources);
    bool moving = sources[0]->moving | sources[1]->moving | sources[2]->moving | sources[3]->moving;
    if (sources[2]->moving)
        machine_spoil_probe(machine);
    if (!(result->known & lanes))
        return;
    const uint64_t *const inputs[] = {sources[0]->lanes, sources[1]->lanes, sources[2]->lanes,
                                      sources[3]->lanes};
    if (sources[0]->uniform & sources[1]->uniform & sources[2]->uniform & sources[3]->uniform) {
        uint64_t bits = 0;
        if (arithmetic_apply(instruction, inputs, &bits, 1))
            result->known = 0;
        value_fill(result, bits);
    } else {
        result->known &= ~arithmetic_apply(instruction, inputs, result->lanes, WARP_LANES);
    }
    if (moving) {
        drift_arithmetic(&machine->probe, instruction, sources, lanes & result->known, result);
        machine->steps_left -= PROBE_STEPS;
    }
}

static int shuffle_source(enum shuffle mode, int lane, int operand, uint64_t control,
                          bool *in_range) {
    int segment = (int)(control >> 8 & 31), first = lane & segment;
    int bound = first | ((int)(control & 31) & ~segment);
    int source = mode == SHUFFLE_UP          ? lane - operand
                 : mode == SHUFFLE_DOWN      ? lane + operand
                 : mode == SHUFFLE_BUTTERFLY ? lane ^ operand
                                             : first | (operand & ~segment);
    *in_range = mode == SHUFFLE_UP ? source >= bound : source <= bound;
    return *in_range ? source : lane;
}

static void shuffle(struct machine *machine, const struct instruction *instruction,
                    source_values sources, uint32_t lanes, struct warp_value *result) {
    const struct warp_value *from = sources[0];
    if (sources[1]->moving || sources[2]->moving)
        machine_spoil_probe(machine);
    memset(result->steps, 0, sizeof result->steps);
    result->moving = from->moving;
    EACH_LANE (lane, lanes & sources[1]->known & sources[2]->known) {
        bool in_range;
        int source =
            shuffle_source(instruction->variant, (int)lane, (int)(sources[1]->lanes[lane] & 31),
                           sources[2]->lanes[lane], &in_range);
        bool is_flag = instruction->operation == OP_SHUFFLE_IN_RANGE;
        result->lanes[lane] = is_flag ? in_range : from->lanes[source];
        result->steps[lane] = from->moving ? from->steps[source] : 0;
        result->known |= (is_flag || (from->known & lanes) >> source & 1 ? 1U : 0) << lane;
    }
}

static void ballot(struct machine *machine, source_values sources, uint32_t lanes,
                   struct warp_value *result) {
    if (sources[0]->moving || sources[1]->moving)
        machine_spoil_probe(machine);
    uint32_t votes = value_true_lanes(sources[0]) & lanes;
    result->doubt = MAX(result->doubt, machine->doubt);
    EACH_LANE (lane, machine->doubt ? 0 : lanes & sources[1]->known) {
        uint32_t members = (uint32_t)sources[1]->lanes[lane];
        result->lanes[lane] = votes & members;
        result->known |= (uint32_t) !(members & lanes & ~sources[0]->known) << lane;
    }
}

void execute_assign(struct warp_value *to, const struct warp_value *from, uint32_t lanes) {
    bool keeps_some = to->known & ~lanes;
    to->origin = keeps_some ? common_origin(to->origin, from->origin) : from->origin;
    to->known = (to->known & ~lanes) | (from->known & lanes);
    to->doubt = MAX(to->doubt, from->doubt);
    to->uniform = false;
    if (from->moving && !to->moving)
        memset(to->steps, 0, sizeof to->steps);
    to->moving = from->moving || (to->moving && keeps_some);
    EACH_LANE (lane, lanes & from->known) {
        to->lanes[lane] = from->lanes[lane];
        to->steps[lane] = from->moving ? from->steps[lane] : 0;
    }
}

static void assign_all(struct warp_value *to, const struct warp_value *from) {
    memcpy(to, from, offsetof(struct warp_value, lanes));
    if (from->known)
        memcpy(to->lanes, from->lanes, sizeof to->lanes);
    if (from->moving)
        memcpy(to->steps, from->steps, sizeof to->steps);
}

static void compute(struct machine *machine, const struct instruction *instruction,
                    uint32_t lanes) {
    const uint32_t *numbers = instruction->sources;
    struct warp_value *registers = machine->registers, *result = &machine->scratch;
    source_values sources = {&registers[numbers[0]], &registers[numbers[1]], &registers[numbers[2]],
                             &registers[numbers[3]]};
    memset(result, 0, offsetof(struct warp_value, lanes));
    result->origin = result_origin(instruction, sources);
    for (size_t i = 0; i < SOURCE_LIMIT; i++)
        if (lanes & ~sources[i]->known)
            result->doubt = MAX(result->doubt, sources[i]->doubt);
    if (instruction->operation < OP_SHUFFLE)
        compute_lanes(machine, instruction, sources, lanes, result);
    else if (instruction->operation == OP_FORGET)
        result->doubt = MAX(result->doubt, instruction->variant);
    else if (instruction->operation == OP_LOAD)
        access_load(machine, instruction, lanes, result);
    else if (instruction->operation == OP_BALLOT)
        ballot(machine, sources, lanes, result);
    else
        shuffle(machine, instruction, sources, lanes, result);
    if (!(lanes & ~result->known))
        result->doubt = DOUBT_NONE;
    if (lanes == machine->lanes)
        assign_all(&registers[instruction->result], result);
    else
        execute_assign(&registers[instruction->result], result, lanes);
}

/* `doubt` is why it is unknown whether the instruction runs in these lanes. */
static void count(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                  uint8_t doubt) {
    if (instruction->operation == OP_STORE)
        access_store(machine, instruction, lanes, !doubt);
    else if (instruction->operation == OP_ACCESS)
        access_count(machine, instruction, lanes, doubt);
    else if (instruction->operation == OP_UNMODELLED || doubt)
        machine_doubt_site(machine, instruction->target, MAX(doubt, DOUBT_UNMODELLED));
    else
        machine->tally[instruction->target].amount +=
            (double)instruction->offset * __builtin_popcount(lanes);
}

static void execute(struct machine *machine, const struct instruction *instruction,
                    uint32_t lanes) {
    uint32_t unsure = 0;
    uint8_t doubt = machine->doubt;
    if (instruction->guard) {
        const struct warp_value *guard = &machine->registers[instruction->guard];
        if (guard->moving)
            machine_spoil_probe(machine);
        unsure = lanes & ~guard->known;
        lanes &= guard->known & (value_true_lanes(guard) ^ -(uint32_t)instruction->guard_negated);
        if (unsure)
            doubt = MAX(doubt, MAX(guard->doubt, DOUBT_UNMODELLED));
    }
    if (!(lanes | unsure))
        return;
    if (instruction->operation >= OP_STORE) {
        count(machine, instruction, lanes | unsure, doubt);
        return;
    }
    compute(machine, instruction, lanes | unsure);
    if (unsure)
        value_forget(&machine->registers[instruction->result],
                     instruction->operation < OP_SHUFFLE ? unsure : lanes | unsure, doubt);
}

void execute_block(struct machine *machine, const struct basic_block *block, uint32_t lanes) {
    for (uint32_t i = 0; i < block->count && machine->steps_left-- > 0; i++)
        execute(machine, &machine->code->instructions.items[block->first + i], lanes);
    machine->steps_left--;
}
