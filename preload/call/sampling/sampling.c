#include "preload/call/sampling/sampling.h"

#include "preload/base/hot.h"
#include "support/hash.h"

#include <math.h>

#define WINDOW_NS (100 * NS_PER_MS) /* Where no cycle asks for more. */
#define BRIEFEST_NS (20 * NS_PER_MS)
#define CLOCK_LAG_NS                                                                               \
    (10 * NS_PER_MS) /* The clock of the program's threads may be this far behind. */

/* A window opens at any point of a step, so these hold two whole rounds, and one. */
static const double WANTED_ROUNDS = 3.2, FEWEST_ROUNDS = 2.2;

/* Timing slows a host-bound program down. On a full queue, events take entries, so that launches
 * come half as fast until the queue has turned over. So a window lasts until it has had its
 * operations, up to this many times its length. */
static const double MOST_STRETCH = 2.5;

static const double MOST_OVERSPENDING = 1.5; /* Times the allowance, if the program changes pace. */
static const double INTERIM_PART = 0.3;      /* Of the earnings since the last window. */
static const double USUAL_BUDGET = 0.01;     /* Under a smaller one, patience lasts longer. */

enum { ALWAYS_TIMED_LAUNCHES = 3 }; /* More than one, since the first is seldom typical. */

HOT_CODE uint32_t sampling_window(const struct sampling *sampling, int64_t now_ns) {
    int64_t end_ns = sampling->window_end_ns;
    return end_ns == UNKNOWN || now_ns < end_ns ? sampling->window : 0;
}

HOT_CODE bool sampling_picks(const struct sampling *sampling, uint32_t timed_launches,
                             int64_t typical_ns, uint64_t *random) {
    if (timed_launches < ALWAYS_TIMED_LAUNCHES)
        return !sampling->is_overdrawn;
    *random = *random * UINT64_C(6364136223846793005) + 1; /* Knuth's multiplier. */
    double uniform = (double)(*random >> 11) * 0x1p-53;
    return uniform * sampling->pick_period_ns < (double)typical_ns;
}

static int64_t age_ns(const struct sampling *sampling) {
    return sampling->window_end_ns == UNKNOWN ? 0
                                              : sampling->updated_ns - sampling->first_operation_ns;
}

/* The longest that windows stay shut. */
static int64_t patience_ns(const struct sampling *sampling) {
    int64_t usual_ns = MIN(MAX(age_ns(sampling) / 3, 3 * NS_PER_S), 30 * NS_PER_S);
    return (int64_t)((double)usual_ns * MIN(MAX(USUAL_BUDGET / sampling->budget.share, 1), 1e6));
}

/* The longest that the budget saves for one window. */
static int64_t horizon_ns(const struct sampling *sampling) {
    return MIN(MAX(age_ns(sampling) / 2, 60 * NS_PER_S), 300 * NS_PER_S);
}

static double earnings_ns(const struct sampling *sampling, int64_t duration_ns) {
    return budget_window_share(&sampling->budget) * (double)duration_ns;
}

/* A rare long delay is no price of timing: it was a first launch, or the thread lost its core. */
static int64_t rows_cost_between(struct recorder_cost from, struct recorder_cost to) {
    return MAX(to.rows_ns - to.stalls_ns - (from.rows_ns - from.stalls_ns), 0);
}

/* What a window costs, as a share of its length. Never 0. */
static double cost_share(const struct sampling *sampling, int64_t row_cost_ns) {
    return MAX(sampling->operations_per_ns * (double)MAX(row_cost_ns, 0), 1e-6);
}

static void keep_accounts(struct sampling *sampling, struct sampling_input input) {
    struct budget *budget = &sampling->budget;
    int64_t end_ns = sampling->window_end_ns, elapsed_ns = input.now_ns - sampling->updated_ns;
    double wanted_ns = (double)sampling->wanted_ns;
    bool in_window = end_ns == UNKNOWN || sampling->updated_ns < end_ns;
    int64_t rows_ns = rows_cost_between(sampling->total_cost, input.total_cost);
    /* Early in a run, even the briefest windows could eat up all that is being saved. */
    if (in_window && sampling->plan.is_interim)
        rows_ns = (int64_t)MIN((double)rows_ns, sampling->plan.allowance_ns);
    budget->share = input.budget_share;
    budget_charge(budget,
                  (struct budget_spending){
                      .elapsed_ns = elapsed_ns,
                      .counts_ns = input.total_cost.counts_ns - sampling->total_cost.counts_ns,
                      .rows_ns = rows_ns,
                      .in_window = in_window,
                  },
                  (struct budget_limits){
                      .saving_for_ns = wanted_ns * cost_share(sampling, input.row_cost_ns),
                      .repaying_ns = patience_ns(sampling),
                  });
    sampling->pick_period_ns = budget_pick_period_ns(budget);
    sampling->is_overdrawn = budget_is_overdrawn(budget);

    /* Launches come in bursts, so the mean is over a few rounds. */
    double memory_ns = MIN(MAX(wanted_ns, NS_PER_S), (double)age_ns(sampling));
    double operations = (double)(input.total_cost.operations - sampling->total_cost.operations);
    sampling->operations_per_ns = (sampling->operations_per_ns * memory_ns + operations) /
                                  MAX(memory_ns + (double)elapsed_ns, 1);
    sampling->updated_ns = input.now_ns;
    sampling->total_cost = input.total_cost;
}

/* The end is set ahead, so that the window shuts by itself if the next update comes late. */
static void start_window_clock(struct sampling *sampling) {
    sampling->opened_ns = sampling->updated_ns;
    sampling->cost_at_opening = sampling->total_cost;
    sampling->window_end_ns =
        sampling->opened_ns + (int64_t)(MOST_STRETCH * (double)sampling->plan.length_ns);
}

static void open_window(struct sampling *sampling, struct window_plan plan) {
    sampling->plan = plan;
    sampling->planned_operations = sampling->operations_per_ns * (double)plan.length_ns;
    sampling->window++;
    start_window_clock(sampling);
}

static void open_first_window(struct sampling *sampling) {
    sampling->plan = (struct window_plan){.length_ns = WINDOW_NS, .allowance_ns = INFINITY};
    sampling->first_operation_ns = sampling->opened_ns = sampling->updated_ns;
    sampling->window_end_ns = sampling->opened_ns + WINDOW_NS + 2 * BRIEFEST_NS;
}

static void tend_window(struct sampling *sampling) {
    const struct window_plan *plan = &sampling->plan;
    int64_t now_ns = sampling->updated_ns, end_ns = sampling->window_end_ns;
    int64_t operations = sampling->total_cost.operations - sampling->cost_at_opening.operations;
    double cost_ns = (double)rows_cost_between(sampling->cost_at_opening, sampling->total_cost);
    bool is_whole = now_ns - sampling->opened_ns + BRIEFEST_NS / 2 >= plan->length_ns &&
                    (double)operations >= sampling->planned_operations;
    if (!operations)
        start_window_clock(sampling);
    else if (!plan->is_interim && sampling->budget.window_credit_ns > 0)
        sampling->window_end_ns = MAX(end_ns, now_ns + WINDOW_NS);
    else if (is_whole || cost_ns > MOST_OVERSPENDING * plan->allowance_ns)
        sampling->window_end_ns = now_ns - CLOCK_LAG_NS;
}

/* The longest cycle of which a window of that length holds a whole round, or 0. */
static int64_t cycle_within(const struct sampling *sampling, double length_ns) {
    return cycles_longest(&sampling->cycles, length_ns / FEWEST_ROUNDS, sampling->updated_ns);
}

static int64_t length_for_cycle(const struct sampling *sampling, double most_ns) {
    return (int64_t)MIN(WANTED_ROUNDS * (double)cycle_within(sampling, most_ns), most_ns);
}

/* Lengths vary, so that windows cannot fall in step with the program's loop. */
static int64_t plain_length(const struct sampling *sampling, double most_ns) {
    uint64_t random = hash_bytes(0, &sampling->updated_ns, sizeof sampling->updated_ns);
    int64_t length_ns = WINDOW_NS * 3 / 4 + (int64_t)(random % (WINDOW_NS / 2));
    return MAX((int64_t)MIN((double)length_ns, most_ns), BRIEFEST_NS);
}

static void consider_opening(struct sampling *sampling, double share) {
    int64_t shut_ns = sampling->updated_ns - sampling->window_end_ns;
    bool is_overdue = shut_ns >= patience_ns(sampling);
    double credit_ns = sampling->budget.window_credit_ns;
    double longest_ns = earnings_ns(sampling, horizon_ns(sampling)) / share;
    sampling->wanted_ns = length_for_cycle(sampling, longest_ns);

    /* While there is time, it borrows less than it could repay: a window may cost more than
     * planned. When time is up, one whole round is enough. */
    double loan_ns = earnings_ns(sampling, patience_ns(sampling)) * (is_overdue ? 1 : 0.75);
    double least_ns = is_overdue ? FEWEST_ROUNDS * (double)cycle_within(sampling, longest_ns)
                                 : (double)sampling->wanted_ns;
    struct window_plan plan = {.allowance_ns = credit_ns + loan_ns};
    plan.is_interim = least_ns * share > plan.allowance_ns;
    if (!is_overdue && (plan.is_interim || credit_ns < 0))
        return;
    if (plan.is_interim)
        plan.allowance_ns = INTERIM_PART * earnings_ns(sampling, shut_ns);
    double most_ns = plan.allowance_ns / share;
    plan.length_ns =
        MAX(length_for_cycle(sampling, MIN(most_ns, longest_ns)), plain_length(sampling, most_ns));
    open_window(sampling, plan);
}

void sampling_update(struct sampling *sampling, struct sampling_input input) {
    keep_accounts(sampling, input);
    if (sampling->window_end_ns == UNKNOWN) {
        if (input.total_cost.operations)
            open_first_window(sampling);
    } else if (input.now_ns < sampling->window_end_ns) {
        tend_window(sampling);
    } else {
        consider_opening(sampling, cost_share(sampling, input.row_cost_ns));
    }
}
