/* The state of the evaluator, shared by its parts: control.c walks blocks, execute.c and access.c
 * run instructions, and skip.c passes over the iterations of long loops. One warp runs at a time;
 * values in memory are unknown, except in local memory and the arguments. */
#pragma once

#include "analyzer/ptx/optimise/flow.h"

struct warp_value {
    uint32_t known;  /* Lanes. */
    uint32_t origin; /* What it points into, even where it is unknown; 0 if that is not clear. */
    uint8_t doubt;   /* Why the other lanes are unknown. */
    bool uniform;    /* All of `lanes` are equal. */
    bool moving;     /* Only during a probe: `steps` holds, and is not all zero. */
    uint64_t lanes[WARP_LANES];
    uint64_t steps[WARP_LANES];
};

/* Eight bytes of each lane's local memory. */
struct cell {
    uint64_t lanes[WARP_LANES];
    uint8_t known_bytes[WARP_LANES];
    uint32_t origin;
};

/* What has been seen at a site, in any block. */
struct observation {
    uint8_t doubt;
    bool reached, mixed_origins;
    uint32_t origin, ways, worst_excess;
    int64_t stride_bytes;
    uint64_t first, end;
};

/* An attempt to prove that the coming iterations of a loop repeat these: see skip.h. */
struct probe {
    struct loop *loop; /* NULL when there is none. */
    uint64_t horizon;  /* The number of repeats that everything so far holds for. */
};

struct machine {
    const struct code *code;
    const blocks *flow;
    const struct ptx_launch *launch;
    struct warp_value *registers, scratch;
    struct cell *cells;
    size_t cell_count;
    struct ptx_counts *tally; /* For each site, in this block. */
    struct observation *observations;
    struct region *branch_regions; /* For each block. */
    struct loop **loops;           /* For each block, once it has been entered. */
    struct probe probe;
    int64_t steps_left;
    double steps_skipped;
    uint32_t lanes;   /* Those that are threads. */
    uint8_t doubt;    /* Why it is unknown whether the current code runs; else DOUBT_NONE. */
    uint32_t nesting; /* Of branches whose two sides are being walked. */
};

/* The arguments must outlive the machine. */
void machine_start(struct machine *machine, const struct code *code, const blocks *flow,
                   const struct ptx_launch *launch, int64_t step_budget);
void machine_free(struct machine *machine);

/* Runs every warp of one block into `tally`. False if the steps ran out first. */
bool machine_run_block(struct machine *machine, const uint32_t index[3]);

/* The lanes in which a value is not zero. */
static inline uint32_t value_true_lanes(const struct warp_value *value) {
    if (value->uniform)
        return (uint32_t)value->lanes[0] ? ALL_LANES : 0;
    uint32_t lanes = 0;
    for (int lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t)((uint32_t)value->lanes[lane] != 0) << lane;
    return lanes;
}

static inline void value_fill(struct warp_value *value, uint64_t bits) {
    for (int lane = 0; lane < WARP_LANES; lane++)
        value->lanes[lane] = bits;
    value->uniform = true;
}

static inline void value_forget(struct warp_value *value, uint32_t lanes, uint8_t doubt) {
    value->known &= ~lanes;
    value->doubt = MAX(value->doubt, doubt);
}

/* Ends any probe, for something that it cannot follow. */
static inline void machine_spoil_probe(struct machine *machine) {
    machine->probe.horizon = 0;
}

static inline void machine_doubt_site(struct machine *machine, uint32_t site, uint8_t doubt) {
    struct observation *seen = &machine->observations[site];
    seen->doubt = MAX(seen->doubt, doubt);
}
