/* Adds up the time that one of the program's threads spends in the recorder.
 *
 * Only that thread changes its meter. Any thread may read it. */
#pragma once

#include "support/macros.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Reading the clock would be most of the cost of a call that is only counted, so few do. */
enum { COST_MEASURED_ONE_IN = 61 };

enum { COST_OCTAVES = 32, COST_SHARED_AMONG = 32 };

/* It starts as all zeros. */
struct cost_meter {
    _Atomic int64_t rows_ns, counts_ns, stalls_ns, operations; /* As in `struct recorder_cost`. */
    uint32_t unmeasured_calls;
    int64_t unshared_ns; /* Spent between calls, and not yet put down to an operation. */

    /* Operations in windows, by the highest bit of their cost. */
    struct {
        _Atomic int64_t count, total_ns;
    } octaves[COST_OCTAVES];
};

struct recorder_cost {
    int64_t rows_ns, counts_ns; /* On calls with a row, and without. */
    int64_t stalls_ns;          /* Of `rows_ns`: what stalls took beyond the shortest stall. */
    int64_t operations;         /* Under sampled timing: how many were counted. */
};

/* The sum of several meters' octaves. It starts as all zeros. */
struct cost_spread {
    int64_t counts[COST_OCTAVES], totals_ns[COST_OCTAVES];
};

/* For a call that has no other need of the clock: how many calls its cost should stand for, or 0 if
 * it is not to be measured. */
static inline int cost_meter_weigh(struct cost_meter *meter) {
    if (++meter->unmeasured_calls < COST_MEASURED_ONE_IN)
        return 0;
    meter->unmeasured_calls = 0;
    return COST_MEASURED_ONE_IN;
}

/* For one of the meter's totals. With one writer it needs no locked instruction. */
static inline void cost_meter_increase(_Atomic int64_t *total, int64_t amount) {
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline void cost_meter_add(struct cost_meter *meter, bool has_row, int64_t cost_ns) {
    cost_meter_increase(has_row ? &meter->rows_ns : &meter->counts_ns, cost_ns);
}

/* For what is done between calls for the sake of their rows. The next operations share it. */
static inline void cost_meter_add_between_calls(struct cost_meter *meter, int64_t cost_ns) {
    cost_meter_increase(&meter->rows_ns, cost_ns);
    meter->unshared_ns += cost_ns;
}

/* Besides `cost_meter_add`, for an operation in a window. */
static inline void cost_meter_add_to_octave(struct cost_meter *meter, int64_t cost_ns) {
    int64_t share_ns = meter->unshared_ns / COST_SHARED_AMONG;
    meter->unshared_ns -= share_ns;
    cost_ns += share_ns;
    int octave = MIN(63 - __builtin_clzll((uint64_t)MAX(cost_ns, 1)), COST_OCTAVES - 1);
    cost_meter_increase(&meter->octaves[octave].count, 1);
    cost_meter_increase(&meter->octaves[octave].total_ns, cost_ns);
}

void cost_meter_add_to_total(const struct cost_meter *meter, struct recorder_cost *total);
void cost_meter_add_to_spread(const struct cost_meter *meter, struct cost_spread *spread);

/* The mean cost of an operation, leaving out those that cost many times the median. `late_ns` is a
 * further cost of them all, which can at most double the result. UNKNOWN if there were none. */
int64_t cost_spread_usual_ns(const struct cost_spread *spread, int64_t late_ns);
