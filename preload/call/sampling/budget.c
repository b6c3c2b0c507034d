#include "preload/call/sampling/budget.h"

#include "support/macros.h"

/* Not all of the budget is spent: the harvester also delays launches, inside the driver, where we
 * cannot measure it. */
static const double MEASURED_SHARE = 0.6;

/* Merely counting short kernels can use up the whole budget. Windows, and the launches picked
 * between them, each have a share of it that they get even then. */
static const double WINDOWS_SHARE = 0.15, PICKS_SHARE = 0.3;

/* Timing a launch takes two event records, a stack and a row. It costs up to three times as much
 * when it is so rare that the caches are cold. */
static const double PICK_COST_NS = 10.0 * NS_PER_US, COLDEST_PICK = 3;

/* The cost of counting is estimated from a few calls, so one delay can make it vast. A stretch
 * counts for at most so many times its budget, and the mean is over about this long. */
static const double COSTLIEST_STRETCH = 10, MEMORY_NS = 2.0 * NS_PER_S;

static double clamp(double value, double low, double high) {
    return MIN(MAX(value, low), high);
}

double budget_window_share(const struct budget *budget) {
    return MAX(MEASURED_SHARE * budget->share - budget->others_share,
               WINDOWS_SHARE * budget->share);
}

void budget_charge(struct budget *budget, struct budget_spending spending,
                   struct budget_limits limits) {
    double second_ns = budget->share * NS_PER_S; /* What a second of the run earns. */
    double elapsed_ns = (double)spending.elapsed_ns, earned_ns = budget->share * elapsed_ns;
    double window_ns = spending.in_window ? (double)spending.rows_ns : 0;
    double picks_ns = (double)spending.rows_ns - window_ns;
    double others_ns =
        clamp((double)spending.counts_ns + picks_ns, 0, COSTLIEST_STRETCH * earned_ns);
    budget->others_share =
        (budget->others_share * MEMORY_NS + others_ns) / (MEMORY_NS + elapsed_ns);

    double share = budget_window_share(budget), credit_ns = budget->window_credit_ns;
    budget->window_credit_ns =
        clamp(credit_ns + share * elapsed_ns - window_ns, -share * (double)limits.repaying_ns,
              MAX(MAX(second_ns, limits.saving_for_ns), credit_ns));
    budget->pick_debt_ns =
        clamp(budget->pick_debt_ns + picks_ns - PICKS_SHARE * earned_ns, 0, 20 * second_ns);
}

double budget_pick_period_ns(const struct budget *budget) {
    double debt_seconds = budget->pick_debt_ns / (budget->share * NS_PER_S);
    double cost_ns = PICK_COST_NS * MIN(1 + COLDEST_PICK * debt_seconds, COLDEST_PICK);
    return cost_ns / (PICKS_SHARE * budget->share);
}

bool budget_is_overdrawn(const struct budget *budget) {
    return budget->pick_debt_ns > 10 * budget->share * NS_PER_S;
}
