/* Finds what the host was doing while it stalled: the sampled Python code, and then the ranges,
 * operators and functions that were open. Each stalled moment goes to one of them at most. */
#pragma once

#include "analyzer/rules/idle_loss.h"

struct stall_range {
    const char *name;
    struct idle_sum sum;
    bool is_sampled;
    struct stall_detail detail; /* If it is. */
};

struct stall_ranges {
    ARRAY(struct stall_range) list;
    struct idle_sum
        *rest_by_site; /* What none of them explains, by the launch that ends the gap. */
};

struct stall_ranges stall_ranges_find(const struct idle_loss *loss);
void stall_ranges_clear(struct stall_ranges *ranges);

/* Ranges are recorded between a sampled session's windows too. This is the tightest that is open
 * for as much longer there as the stalls that the windows missed; or NULL. */
const char *stall_ranges_between_windows(const struct steady_state *steady);
