#include "analyzer/ptx/evaluate/loop_skip.h"

/* Iterations after which addresses regain their alignment, or a ring of buffers comes round. */
static const uint32_t periods[] = {1, 2, 3, 4, 8, 5, 32, 24, 40, 96, 224};

enum { WARM_UP_ITERATIONS = 6, FREE_PROBE_STEPS = 4096 };

/* A loop that repeats this often never ends: it waits for another thread, or hangs. */
#define ENDLESS (UINT64_C(1) << 48)

enum phase { PHASE_WAITING, PHASE_MEASURING, PHASE_PROBING };

struct loop {
    struct region region;
    uint32_t header, lanes, nesting;
    enum phase phase;
    uint32_t iterations_left; /* In this phase. */
    size_t period, best_period;
    uint64_t best_skip;
    int64_t steps_at_entry;
    double work_at_start;
    struct warp_value *start; /* The region's registers when the phase began. */
    struct ptx_counts *tally_at_start;
};

/* The steps that would have been taken by now without skipping, from an arbitrary origin. */
static double work_done(const struct machine *machine) {
    return machine->steps_skipped - (double)machine->steps_left;
}

static struct warp_value *register_at(const struct machine *machine, const struct loop *loop,
                                      size_t i) {
    return &machine->registers[loop->region.registers.items[i]];
}

static void start_phase(struct machine *machine, struct loop *loop, enum phase phase) {
    const struct region *region = &loop->region;
    if (!region->ready) {
        machine->steps_left -=
            flow_region(machine->code, machine->flow, loop->header, true, &loop->region);
        loop->start = memory_zeroed(region->registers.count + 1, sizeof *loop->start);
        loop->tally_at_start = memory_zeroed(region->sites.count + 1, sizeof *loop->tally_at_start);
        machine->steps_left -= 16 * (int64_t)region->registers.count; /* Bounds their memory. */
    }
    for (size_t i = 0; i < region->registers.count; i++)
        loop->start[i] = *register_at(machine, loop, i);
    for (size_t i = 0; i < region->sites.count; i++)
        loop->tally_at_start[i] = machine->tally[region->sites.items[i]];
    machine->steps_left -= (int64_t)(region->registers.count + region->sites.count / 8);
    loop->phase = phase;
    loop->iterations_left = periods[loop->period];
    loop->work_at_start = work_done(machine);
}

static void stop_probe(struct machine *machine, struct loop *loop) {
    for (size_t i = 0; i < loop->region.registers.count; i++)
        register_at(machine, loop, i)->moving = false;
    machine->probe = (struct probe){0};
    loop->phase = PHASE_WAITING;
    loop->iterations_left = 1;
}

void skip_cancel(struct machine *machine) {
    struct loop *loop = machine->probe.loop;
    if (!loop)
        return;
    stop_probe(machine, loop);
    loop->period = (loop->period + 1) % COUNT_OF(periods);
}

/* Inner loops are not skipped during a probe, so it must first have been earned. */
static void start_probe(struct machine *machine, struct loop *loop) {
    double spent = (double)(loop->steps_at_entry - machine->steps_left);
    if (work_done(machine) - loop->work_at_start > FREE_PROBE_STEPS + 2 * spent) {
        start_phase(machine, loop, PHASE_MEASURING);
        return;
    }
    for (size_t i = 0; i < loop->region.registers.count; i++) {
        struct warp_value *now = register_at(machine, loop, i);
        uint32_t lanes = loop->lanes & now->known & loop->start[i].known;
        for (int lane = 0; lane < WARP_LANES; lane++) {
            now->steps[lane] =
                lanes >> lane & 1 ? now->lanes[lane] - loop->start[i].lanes[lane] : 0;
            now->moving |= now->steps[lane] != 0;
        }
    }
    machine->probe = (struct probe){loop, ENDLESS};
    start_phase(machine, loop, PHASE_PROBING);
}

static bool went_as_predicted(const struct machine *machine, const struct loop *loop) {
    for (size_t i = 0; i < loop->region.registers.count; i++) {
        const struct warp_value *now = register_at(machine, loop, i), *start = &loop->start[i];
        if ((now->known ^ start->known) & loop->lanes)
            return false;
        EACH_LANE (lane, now->known & loop->lanes) {
            uint64_t step = start->moving ? start->steps[lane] : 0;
            if (now->lanes[lane] != start->lanes[lane] + step ||
                (now->moving ? now->steps[lane] : 0) != step)
                return false;
        }
    }
    return true;
}

static void advance(struct machine *machine, struct loop *loop, uint64_t repeats) {
    for (size_t i = 0; i < loop->region.registers.count; i++) {
        struct warp_value *value = register_at(machine, loop, i);
        value->uniform &= !value->moving;
        EACH_LANE (lane, value->moving ? loop->lanes : 0)
            value->lanes[lane] += repeats * value->steps[lane];
    }
    for (size_t i = 0; i < loop->region.sites.count; i++) {
        struct ptx_counts *now = &machine->tally[loop->region.sites.items[i]], period = *now;
        ptx_counts_add(&period, &loop->tally_at_start[i], -1);
        ptx_counts_add(now, &period, (double)repeats);
    }
    machine->steps_skipped += (double)repeats * (work_done(machine) - loop->work_at_start);
}

/* The last period that holds is left to run, so that the furthest addresses are seen. */
static void finish_probe(struct machine *machine, struct loop *loop) {
    uint64_t horizon = machine->probe.horizon;
    if (horizon < 3 || !went_as_predicted(machine, loop)) {
        skip_cancel(machine);
        return;
    }
    if (horizon == ENDLESS)
        machine->steps_left = 0;
    else
        advance(machine, loop, horizon - 1);
    stop_probe(machine, loop);
    loop->iterations_left = periods[loop->period] + 1;
    if (horizon * periods[loop->period] >= loop->best_skip) {
        loop->best_skip = horizon * periods[loop->period];
        loop->best_period = loop->period;
    }
    /* A short skip may be part of a longer cycle. */
    if (horizon < periods[COUNT_OF(periods) - 1])
        loop->period = (loop->period + 1) % COUNT_OF(periods);
}

static void enter(struct machine *machine, struct loop *loop, uint32_t lanes) {
    if (machine->probe.loop == loop)
        stop_probe(machine, loop);
    loop->lanes = lanes;
    loop->nesting = machine->nesting;
    loop->phase = PHASE_WAITING;
    loop->period = loop->best_period;
    loop->iterations_left = loop->best_skip ? 1 : WARM_UP_ITERATIONS;
    loop->steps_at_entry = machine->steps_left;
}

static void repeat(struct machine *machine, struct loop *loop) {
    if (--loop->iterations_left)
        return;
    if (loop->phase == PHASE_WAITING)
        start_phase(machine, loop, PHASE_MEASURING);
    else if (loop->phase == PHASE_MEASURING)
        start_probe(machine, loop);
    else
        finish_probe(machine, loop);
}

void skip_visit(struct machine *machine, uint32_t block, uint32_t lanes, bool repeats) {
    const struct loop *probed = machine->probe.loop;
    if (probed &&
        (!machine->probe.horizon || machine->nesting < probed->nesting || block < probed->header ||
         block >= machine->flow->items[probed->header].loop_end))
        skip_cancel(machine);
    if (!machine->flow->items[block].loop_end)
        return;
    struct loop *loop = machine->loops[block];
    if (!loop) {
        loop = machine->loops[block] = memory_zeroed(1, sizeof *loop);
        loop->header = block;
    }
    if (!repeats || lanes != loop->lanes || machine->nesting != loop->nesting)
        enter(machine, loop, lanes);
    else if (!machine->probe.loop || machine->probe.loop == loop)
        repeat(machine, loop);
}

void skip_free_loop(struct loop *loop) {
    if (!loop)
        return;
    flow_free_region(&loop->region);
    free(loop->start);
    free(loop->tally_at_start);
    free(loop);
}
