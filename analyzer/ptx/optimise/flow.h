/* A kernel's control flow: basic blocks, loops, and where the two sides of a branch meet.
 *
 * Blocks are in an order in which each loop is contiguous, with its header first, and every other
 * edge leads forward. Running the earliest block that any lane waits at therefore rejoins
 * divergent lanes. The last block is the empty one that ends the kernel. */
#pragma once

#include "analyzer/ptx/code/code.h"

struct basic_block {
    uint32_t first, count; /* Its instructions, without the branch that ends it. */
    uint32_t condition;    /* REG_NONE: always on to `next[0]`. */
    uint32_t next[2];      /* For a false and a true condition. NO_INDEX is a trap. */
    uint32_t rejoin;       /* The immediate post-dominator; NO_INDEX if it cannot reach the end. */
    uint32_t loop_end;     /* For a loop's header, one past the loop's last block; else 0. */
};

typedef ARRAY(struct basic_block) blocks;

/* What some blocks can change. */
struct region {
    bool ready, writes_local;
    bool repeats; /* It leads back to the branch that it starts at. */
    ARRAY(uint32_t) registers, sites;
};

bool flow_build(const struct code *code, blocks *flow, struct error *error);

/* Fills a zeroed region with the loop that `block` heads, or with what lies between the branch
 * that ends it and its `rejoin`. Returns a measure of the work that took, in steps. */
int64_t flow_region(const struct code *code, const blocks *flow, uint32_t block, bool of_loop,
                    struct region *region);

void flow_free_region(struct region *region);
