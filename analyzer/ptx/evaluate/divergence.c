#include "analyzer/ptx/evaluate/divergence.h"

#include "analyzer/ptx/evaluate/access.h"
#include "analyzer/ptx/evaluate/execute.h"
#include "analyzer/ptx/evaluate/loop_skip.h"

enum { NESTING_LIMIT = 6 };

struct group {
    uint64_t turn; /* The lowest goes first. */
    uint32_t block, lanes;
};

/* Lanes on their way to one block. No lane is in two groups. */
struct walk {
    struct group groups[WARP_LANES];
    size_t count;
    uint32_t stop, arrived;
};

static uint32_t walk_to(struct machine *machine, uint32_t from, uint32_t start, uint32_t lanes,
                        uint32_t stop);

/* Lanes that go round a loop again wait until the others have finished the iteration. */
static void send(const struct machine *machine, struct walk *walk, uint32_t from, uint32_t to,
                 uint32_t lanes) {
    if (to == walk->stop)
        walk->arrived |= lanes;
    if (!lanes || to == walk->stop || to == NO_INDEX)
        return;
    uint64_t loop_end = machine->flow->items[to].loop_end;
    uint64_t turn = from >= to && from < loop_end ? (loop_end - 1) << 32 | ~to : (uint64_t)to << 32;
    size_t i = 0;
    while (i < walk->count && walk->groups[i].turn != turn)
        i++;
    if (i == walk->count)
        walk->groups[walk->count++] = (struct group){turn, to, 0};
    walk->groups[i].lanes |= lanes;
}

static struct group take_first(struct walk *walk) {
    size_t first = 0;
    for (size_t i = 1; i < walk->count; i++)
        if (walk->groups[i].turn < walk->groups[first].turn)
            first = i;
    struct group group = walk->groups[first];
    walk->groups[first] = walk->groups[--walk->count];
    return group;
}

/* After a loop of unknown length, all that it may have done is unknown. */
static void forget_region(struct machine *machine, const struct region *region, uint32_t lanes,
                          uint8_t doubt) {
    ARRAY_EACH (reg, region->registers)
        value_forget(&machine->registers[*reg], lanes, doubt);
    ARRAY_EACH (site, region->sites)
        machine_doubt_site(machine, *site, doubt);
    if (region->writes_local)
        access_forget_local(machine, lanes);
}

static uint32_t agreeing_lanes(const struct warp_value *a, const struct warp_value *b,
                               uint32_t lanes) {
    uint32_t agreeing = 0;
    EACH_LANE (lane, lanes & a->known & b->known)
        if (a->lanes[lane] == b->lanes[lane] &&
            (a->moving ? a->steps[lane] : 0) == (b->moving ? b->steps[lane] : 0))
            agreeing |= 1U << lane;
    return agreeing;
}

/* `lanes` holds those for the false and the true side; the `unsure` ones are in both. */
static uint32_t walk_both_sides(struct machine *machine, uint32_t at, const uint32_t lanes[2],
                                uint32_t unsure) {
    const struct basic_block *block = &machine->flow->items[at];
    const struct region *region = &machine->branch_regions[at];
    size_t count = region->registers.count;
    struct warp_value *other = memory_resize(NULL, count + 1, sizeof *other);
    for (size_t i = 0; i < count; i++)
        other[i] = machine->registers[region->registers.items[i]];
    uint32_t arrived = walk_to(machine, at, block->next[0], lanes[0], block->rejoin);
    for (size_t i = 0; i < count; i++) {
        struct warp_value *value = &machine->registers[region->registers.items[i]],
                          before = other[i];
        other[i] = *value;
        *value = before;
        value->moving &= machine->probe.loop != NULL;
    }
    arrived |= walk_to(machine, at, block->next[1], lanes[1], block->rejoin);
    for (size_t i = 0; i < count; i++) {
        struct warp_value *value = &machine->registers[region->registers.items[i]];
        uint32_t origin = value->origin == other[i].origin ? value->origin : 0;
        uint32_t disagreeing = unsure & ~agreeing_lanes(value, &other[i], unsure);
        if (lanes[0] & ~unsure)
            execute_assign(value, &other[i], lanes[0] & ~unsure);
        value_forget(value, disagreeing, machine->doubt);
        value->origin = origin;
        value->moving &= machine->probe.loop != NULL;
    }
    free(other);
    return arrived;
}

static void branch_unsure(struct machine *machine, struct walk *walk, uint32_t at,
                          const uint32_t lanes[2], uint8_t doubt) {
    const struct basic_block *block = &machine->flow->items[at];
    struct region *region = &machine->branch_regions[at];
    if (!region->ready)
        machine->steps_left -= flow_region(machine->code, machine->flow, at, false, region);
    machine->steps_left -= (int64_t)(region->registers.count + region->sites.count / 8);
    uint32_t arrived = lanes[0] | lanes[1];
    uint8_t outer_doubt = machine->doubt;
    machine->doubt = MAX(outer_doubt, doubt);
    machine->nesting++;
    if (region->repeats || machine->nesting > NESTING_LIMIT)
        forget_region(machine, region, arrived, machine->doubt);
    else
        arrived = walk_both_sides(machine, at, lanes, lanes[0] & lanes[1]);
    machine->nesting--;
    machine->doubt = outer_doubt;
    send(machine, walk, at, block->rejoin, arrived);
}

static bool can_end(const struct machine *machine, uint32_t block) {
    return block != NO_INDEX && machine->flow->items[block].rejoin != NO_INDEX;
}

static void branch(struct machine *machine, struct walk *walk, uint32_t at, uint32_t active) {
    const struct basic_block *block = &machine->flow->items[at];
    const struct warp_value *condition = &machine->registers[block->condition];
    uint32_t taken = value_true_lanes(condition) & condition->known & active;
    uint32_t unsure = active & ~condition->known;
    uint32_t lanes[2] = {active & ~taken & ~unsure, taken};
    if (condition->moving)
        machine_spoil_probe(machine);
    /* The kernel ran to its end, so it did not take the side of a failed assertion. */
    for (int side = 0; unsure && side < 2; side++)
        if (can_end(machine, block->next[side]))
            lanes[side] |= unsure;
    if (lanes[0] & lanes[1]) {
        branch_unsure(machine, walk, at, lanes, MAX(condition->doubt, DOUBT_UNMODELLED));
        return;
    }
    send(machine, walk, at, block->next[0], lanes[0]);
    send(machine, walk, at, block->next[1], lanes[1]);
}

/* Returns the lanes that reach `stop`. */
static uint32_t walk_to(struct machine *machine, uint32_t from, uint32_t start, uint32_t lanes,
                        uint32_t stop) {
    struct walk walk = {.stop = stop};
    const struct loop *probed = machine->probe.loop;
    send(machine, &walk, from, start, lanes);
    while (walk.count && machine->steps_left > 0) {
        struct group group = take_first(&walk);
        skip_visit(machine, group.block, group.lanes, (uint32_t)group.turn);
        execute_block(machine, &machine->flow->items[group.block], group.lanes);
        branch(machine, &walk, group.block, group.lanes);
    }
    if (machine->probe.loop != probed)
        skip_cancel(machine);
    return walk.arrived;
}

void control_run_warp(struct machine *machine) {
    walk_to(machine, NO_INDEX, 0, machine->lanes, (uint32_t)machine->flow->count - 1);
}
