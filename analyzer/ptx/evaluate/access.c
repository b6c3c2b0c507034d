#include "analyzer/ptx/evaluate/access.h"

#include "analyzer/ptx/container/bytes.h"
#include "analyzer/ptx/evaluate/induction.h"
#include "analyzer/ptx/evaluate/traffic.h"

/* No device allocation lies below this, so a smaller argument is a number. */
#define LOWEST_POINTER (UINT64_C(1) << 32)

enum { CELL_BYTES = 8, REQUEST_STEPS = 3 };

struct place {
    enum space space;
    uint64_t offset;
};

static struct place place_of(const struct instruction *instruction, const struct warp_value *base,
                             uint32_t lane) {
    uint64_t address = base->lanes[lane] + (uint64_t)instruction->offset;
    enum space space = instruction->space;
    if (space == SPACE_GENERIC)
        space = address < SPACE_WINDOW(0) ? SPACE_GLOBAL : (enum space)(address >> 48 & 0xf);
    return (struct place){space,
                          space == SPACE_GLOBAL ? address & (UINT64_MAX >> 1) : (uint32_t)address};
}

/* The memory that an unknown address points into; SPACE_GENERIC if that too is unknown. */
static enum space likely_space(const struct machine *machine, const struct instruction *instruction,
                               const struct warp_value *base) {
    return instruction->space ? instruction->space
                              : machine->code->origins.items[base->origin].space;
}

static void note_origin(struct observation *seen, uint32_t origin) {
    seen->mixed_origins |= seen->origin && seen->origin != origin;
    seen->origin = origin;
}

static void count_request(struct machine *machine, uint32_t site, const struct request *request) {
    struct observation *seen = &machine->observations[site];
    bool is_shared = machine->code->sites.items[site].kind >= PTX_SHARED_LOAD;
    struct traffic traffic = is_shared ? traffic_shared(request) : traffic_global(request);
    struct ptx_counts counts = {1, traffic.actual, traffic.ideal, traffic.distinct_bytes};
    ptx_counts_add(&machine->tally[site], &counts, 1);
    if (!seen->reached || traffic.actual - traffic.ideal > seen->worst_excess) {
        seen->worst_excess = traffic.actual - traffic.ideal;
        seen->stride_bytes = traffic_stride(request);
    }
    seen->first = seen->reached ? MIN(seen->first, traffic.first) : traffic.first;
    seen->end = MAX(seen->end, traffic.end);
    seen->ways = MAX(seen->ways, traffic.ways);
    seen->reached = true;
    machine->steps_left -= REQUEST_STEPS;
}

static void count_in_space(struct machine *machine, const struct instruction *instruction,
                           uint32_t lanes, uint8_t doubt, enum space space) {
    const struct warp_value *base = &machine->registers[instruction->sources[0]];
    uint32_t site = instruction->target + (space == SPACE_SHARED && !instruction->space);
    struct request request;
    request.lanes = 0;
    request.width_bytes = machine->code->sites.items[site].width_bytes;
    EACH_LANE (lane, lanes & base->known) {
        struct place place = place_of(instruction, base, lane);
        request.addresses[lane] = place.offset;
        request.lanes |= (uint32_t)(place.space == space) << lane;
    }
    enum space likely = likely_space(machine, instruction, base);
    if (lanes & ~base->known && (likely ? likely : SPACE_GLOBAL) == space)
        doubt = MAX(doubt, MAX(base->doubt, DOUBT_UNMODELLED));
    else if (!request.lanes)
        return;
    note_origin(&machine->observations[site], base->origin);
    if (doubt || !request.width_bytes) {
        machine_doubt_site(machine, site, MAX(doubt, DOUBT_UNMODELLED));
        return;
    }
    if (base->moving && space == SPACE_SHARED)
        drift_address(&machine->probe, base, request.lanes, TYPE_U32, BANK_BYTES);
    else if (base->moving)
        drift_address(&machine->probe, base, request.lanes, TYPE_U64, PTX_SECTOR_BYTES);
    count_request(machine, site, &request);
}

void access_count(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                  uint8_t doubt) {
    const struct warp_value *taking_part = &machine->registers[instruction->sources[1]];
    if (taking_part->moving)
        machine_spoil_probe(machine);
    if (lanes & ~taking_part->known)
        doubt = MAX(doubt, MAX(taking_part->doubt, DOUBT_UNMODELLED));
    lanes &= value_true_lanes(taking_part) | ~taking_part->known;
    if (instruction->space != SPACE_SHARED)
        count_in_space(machine, instruction, lanes, doubt, SPACE_GLOBAL);
    if (instruction->space != SPACE_GLOBAL)
        count_in_space(machine, instruction, lanes, doubt, SPACE_SHARED);
}

static uint32_t argument_origin(const struct code *code, uint64_t offset) {
    ARRAY_EACH (parameter, code->parameters)
        if (offset >= parameter->offset &&
            offset + 8 <= (uint64_t)parameter->offset + parameter->size_bytes)
            return parameter->first_origin + (uint32_t)(offset - parameter->offset) / 8;
    return 0;
}

static bool load_argument(const struct machine *machine, uint64_t offset, size_t size,
                          uint64_t *bits, uint32_t *origin) {
    struct bytes arguments = {machine->launch->arguments, machine->launch->argument_bytes, false};
    *bits = bytes_at(arguments, offset, size);
    if (*bits >= LOWEST_POINTER)
        *origin = argument_origin(machine->code, offset);
    return !bytes_slice(arguments, offset, size).failed;
}

/* The cell that holds all of the `size` bytes at `offset`, or NULL. */
static struct cell *cell_at(const struct machine *machine, uint64_t offset, size_t size) {
    bool fits =
        offset / CELL_BYTES < machine->cell_count && offset % CELL_BYTES + size <= CELL_BYTES;
    return fits ? &machine->cells[offset / CELL_BYTES] : NULL;
}

static uint8_t byte_set(uint64_t offset, size_t size) {
    return (uint8_t)(((1U << size) - 1) << offset % CELL_BYTES);
}

static bool load_local(const struct machine *machine, uint64_t offset, size_t size, uint32_t lane,
                       uint64_t *bits, uint32_t *origin) {
    const struct cell *cell = cell_at(machine, offset, size);
    if (!cell)
        return false;
    *bits = cell->lanes[lane] >> 8 * (offset % CELL_BYTES);
    *origin = size == CELL_BYTES ? cell->origin : 0;
    return !(byte_set(offset, size) & ~cell->known_bytes[lane]);
}

void access_load(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                 struct warp_value *result) {
    const struct warp_value *base = &machine->registers[instruction->sources[0]];
    size_t size = instruction->type.bits / 8;
    bool once = base->uniform && instruction->space == SPACE_PARAM && base->known & 1;
    result->doubt = lanes & ~base->known ? base->doubt : DOUBT_DATA;
    EACH_LANE (lane, once ? 1 : lanes & base->known) {
        struct place place = place_of(instruction, base, lane);
        uint64_t bits = 0;
        if ((place.space != SPACE_PARAM && place.space != SPACE_LOCAL) || !size ||
            size > CELL_BYTES)
            continue;
        if (base->moving)
            machine_spoil_probe(machine);
        bool known = place.space == SPACE_PARAM
                         ? load_argument(machine, place.offset, size, &bits, &result->origin)
                         : load_local(machine, place.offset, size, lane, &bits, &result->origin);
        result->lanes[lane] = type_extend(instruction->type, bits);
        result->known |= (uint32_t)known << lane;
    }
    if (once) {
        value_fill(result, result->lanes[0]);
        result->known = result->known ? base->known : 0;
    }
}

void access_forget_local(struct machine *machine, uint32_t lanes) {
    for (struct cell *cell = machine->cells; cell < machine->cells + machine->cell_count; cell++) {
        EACH_LANE (lane, lanes) {
            if (cell->known_bytes[lane])
                machine_spoil_probe(machine);
            cell->known_bytes[lane] = 0;
        }
    }
    machine->steps_left -= (int64_t)machine->cell_count;
}

static void store_local(struct machine *machine, uint64_t offset, size_t size, uint32_t lane,
                        const struct warp_value *known_value) {
    struct cell *cell = cell_at(machine, offset, size);
    if (!cell) {
        access_forget_local(machine, 1U << lane);
        return;
    }
    uint64_t old_bits = cell->lanes[lane], shift = 8 * (offset % CELL_BYTES);
    uint8_t old_known = cell->known_bytes[lane];
    cell->known_bytes[lane] &= (uint8_t)~byte_set(offset, size);
    if (known_value) {
        uint64_t field = (UINT64_MAX >> (64 - 8 * size)) << shift;
        cell->lanes[lane] = (old_bits & ~field) | (known_value->lanes[lane] << shift & field);
        cell->known_bytes[lane] |= byte_set(offset, size);
        cell->origin = known_value->origin;
    }
    if (cell->lanes[lane] != old_bits || cell->known_bytes[lane] != old_known)
        machine_spoil_probe(machine);
}

void access_store(struct machine *machine, const struct instruction *instruction, uint32_t lanes,
                  bool certain) {
    const struct warp_value *base = &machine->registers[instruction->sources[0]];
    const struct warp_value *value = &machine->registers[instruction->sources[1]];
    enum space likely = likely_space(machine, instruction, base);
    if (lanes & ~base->known && (likely == SPACE_GENERIC || likely == SPACE_LOCAL))
        access_forget_local(machine, lanes & ~base->known);
    EACH_LANE (lane, lanes & base->known) {
        struct place place = place_of(instruction, base, lane);
        if (place.space != SPACE_LOCAL)
            continue;
        if (base->moving || value->moving)
            machine_spoil_probe(machine);
        store_local(machine, place.offset, MAX(instruction->type.bits / 8, 1), lane,
                    certain && value->known >> lane & 1 ? value : NULL);
    }
}
