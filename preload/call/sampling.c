#include "preload/call/sampling.h"

#include "support/hash.h"

#define WINDOW_NS (100 * NS_PER_MS)

enum { ALWAYS_TIMED_LAUNCHES = 3 }; /* More than one, since the first is seldom typical. */

uint32_t sampling_window(const struct sampling *sampling, int64_t now_ns) {
    int64_t end_ns = sampling->window_end_ns;
    return end_ns == UNKNOWN || now_ns < end_ns ? sampling->window : 0;
}

bool sampling_picks(const struct sampling *sampling, uint32_t timed_launches, int64_t typical_ns,
                    uint64_t *random) {
    if (timed_launches < ALWAYS_TIMED_LAUNCHES)
        return !sampling->is_overdrawn;
    *random = hash_bytes(*random, "", 1);
    double uniform = (double)(*random >> 11) * 0x1p-53;
    return uniform * sampling->pick_period_ns < (double)typical_ns;
}

static void charge_budget(struct sampling *sampling, struct sampling_input input) {
    struct budget *budget = &sampling->budget;
    int64_t end_ns = sampling->window_end_ns;
    budget->share = input.budget_share;
    budget_charge(budget,
                  (struct budget_spending){
                      .elapsed_ns = input.now_ns - sampling->updated_ns,
                      .counts_ns = input.total_cost.counts_ns - sampling->total_cost.counts_ns,
                      .rows_ns = input.total_cost.rows_ns - sampling->total_cost.rows_ns,
                      .in_window = end_ns == UNKNOWN || sampling->updated_ns < end_ns,
                  });
    sampling->pick_period_ns = budget_pick_period_ns(budget);
    sampling->is_overdrawn = budget_is_overdrawn(budget);
    sampling->updated_ns = input.now_ns;
    sampling->total_cost = input.total_cost;
}

void sampling_update(struct sampling *sampling, struct sampling_input input) {
    int64_t now_ns = input.now_ns, end_ns = sampling->window_end_ns;
    charge_budget(sampling, input);
    if (end_ns == UNKNOWN) {
        if (input.any_operation)
            sampling->window_end_ns = now_ns + WINDOW_NS;
    } else if (budget_allows_window(&sampling->budget) && now_ns >= end_ns) {
        /* Lengths vary, so that windows cannot fall in step with the program's loop. */
        sampling->window++;
        sampling->window_end_ns =
            now_ns + WINDOW_NS / 2 + (int64_t)(hash_bytes(0, &now_ns, sizeof now_ns) % WINDOW_NS);
    } else if (budget_allows_window(&sampling->budget)) {
        sampling->window_end_ns = MAX(end_ns, now_ns + WINDOW_NS / 2);
    }
}
