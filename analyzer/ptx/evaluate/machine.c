#include "analyzer/ptx/evaluate/machine.h"

#include "analyzer/ptx/evaluate/divergence.h"
#include "analyzer/ptx/evaluate/loop_skip.h"

#include <stddef.h>
#include <string.h>

enum { LOCAL_LIMIT_BYTES = 16384 };

static void set_register(struct machine *machine, uint32_t reg, uint64_t bits) {
    value_fill(&machine->registers[reg], bits);
    machine->registers[reg].known = ALL_LANES;
}

static void set_launch_registers(struct machine *machine) {
    const struct ptx_launch *launch = machine->launch;
    set_register(machine, REG_NONE, 0);
    set_register(machine, REG_DYNAMIC_SHARED_BYTES, launch->dynamic_shared_bytes);
    for (uint32_t axis = 0; axis < 3; axis++) {
        set_register(machine, REG_BLOCK_SIZE + axis, launch->block[axis]);
        set_register(machine, REG_GRID_SIZE + axis, launch->grid[axis]);
        if (machine->code->cluster[0]) /* A size chosen at the launch is not recorded. */
            set_register(machine, REG_CLUSTER_SIZE + axis, MAX(machine->code->cluster[axis], 1));
    }
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        machine->registers[REG_LANE].lanes[lane] = lane;
    machine->registers[REG_LANE].known = ALL_LANES;
    ARRAY_EACH (constant, machine->code->constants) {
        set_register(machine, constant->reg, constant->value);
        machine->registers[constant->reg].origin = constant->origin;
    }
}

void machine_start(struct machine *machine, const struct code *code, const blocks *flow,
                   const struct ptx_launch *launch, int64_t step_budget) {
    size_t cell_count = (MIN(code->local_bytes, LOCAL_LIMIT_BYTES) + 7) / 8;
    *machine = (struct machine){
        .code = code,
        .flow = flow,
        .launch = launch,
        .registers = memory_zeroed(code->register_count, sizeof(struct warp_value)),
        .cells = memory_zeroed(cell_count + 1, sizeof(struct cell)),
        .cell_count = cell_count,
        .tally = memory_zeroed(code->sites.count + 1, sizeof(struct ptx_counts)),
        .observations = memory_zeroed(code->sites.count + 1, sizeof(struct observation)),
        .branch_regions = memory_zeroed(flow->count, sizeof(struct region)),
        .loops = memory_zeroed(flow->count, sizeof(struct loop *)),
        .steps_left = step_budget - code->register_count,
    };
    set_launch_registers(machine);
}

void machine_free(struct machine *machine) {
    for (size_t i = 0; i < machine->flow->count; i++) {
        flow_free_region(&machine->branch_regions[i]);
        skip_free_loop(machine->loops[i]);
    }
    free(machine->registers);
    free(machine->cells);
    free(machine->tally);
    free(machine->observations);
    free(machine->branch_regions);
    free(machine->loops);
}

/* `thread` is the index of the warp's first thread, and becomes that of the next warp's. */
static void start_warp(struct machine *machine, uint32_t thread[3], uint32_t thread_count) {
    const struct code *code = machine->code;
    struct warp_value *index = &machine->registers[REG_THREAD];
    machine->lanes = ALL_LANES >> (WARP_LANES - thread_count);
    for (int axis = 0; axis < 3; axis++) {
        index[axis].known = ALL_LANES;
        index[axis].uniform = true;
    }
    for (int lane = 0; lane < WARP_LANES; lane++) {
        for (int axis = 0; axis < 3; axis++) {
            index[axis].lanes[lane] = thread[axis];
            index[axis].uniform &= thread[axis] == index[axis].lanes[0];
        }
        for (int axis = 0; axis < 3 && ++thread[axis] == machine->launch->block[axis]; axis++)
            thread[axis] = 0;
    }
    for (size_t reg = FIXED_REGISTERS + code->constants.count; reg < code->register_count; reg++)
        memset(&machine->registers[reg], 0, offsetof(struct warp_value, lanes));
    for (size_t i = 0; i < machine->cell_count; i++)
        memset(machine->cells[i].known_bytes, 0, WARP_LANES);
    machine->steps_left -= 4 + (int64_t)(code->register_count + machine->cell_count) / 16;
}

bool machine_run_block(struct machine *machine, const uint32_t index[3]) {
    const uint32_t *size = machine->launch->block;
    uint32_t thread[3] = {0}, threads = size[0] * size[1] * size[2];
    memset(machine->tally, 0, machine->code->sites.count * sizeof *machine->tally);
    machine->steps_left -= (int64_t)machine->code->sites.count;
    for (uint32_t axis = 0; axis < 3; axis++)
        set_register(machine, REG_BLOCK + axis, index[axis]);
    for (uint32_t first = 0; first < threads && machine->steps_left > 0; first += WARP_LANES) {
        start_warp(machine, thread, MIN(threads - first, WARP_LANES));
        control_run_warp(machine);
    }
    return machine->steps_left > 0;
}
