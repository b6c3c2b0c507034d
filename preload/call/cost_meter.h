/* Adds up the time that one of the program's threads spends in the recorder.
 *
 * Only that thread changes its meter. Any thread may read it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Reading the clock would be most of the cost of a call that is only counted, so few do. */
enum { COST_MEASURED_ONE_IN = 61 };

/* It starts as all zeros. */
struct cost_meter {
    _Atomic int64_t rows_ns, counts_ns;
    uint32_t unmeasured_calls;
};

struct recorder_cost {
    int64_t rows_ns, counts_ns; /* On calls with a row, and without. */
};

/* For a call that has no other need of the clock: how many calls its cost should stand for, or 0 if
 * it is not to be measured. */
static inline int cost_meter_weigh(struct cost_meter *meter) {
    if (++meter->unmeasured_calls < COST_MEASURED_ONE_IN)
        return 0;
    meter->unmeasured_calls = 0;
    return COST_MEASURED_ONE_IN;
}

static inline void cost_meter_add(struct cost_meter *meter, bool has_row, int64_t cost_ns) {
    _Atomic int64_t *total_ns = has_row ? &meter->rows_ns : &meter->counts_ns;
    atomic_store_explicit(total_ns, atomic_load_explicit(total_ns, memory_order_relaxed) + cost_ns,
                          memory_order_relaxed);
}

static inline void cost_meter_add_to_total(const struct cost_meter *meter,
                                           struct recorder_cost *total) {
    total->rows_ns += meter->rows_ns;
    total->counts_ns += meter->counts_ns;
}
