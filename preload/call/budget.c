#include "preload/call/budget.h"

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

/* Debts are capped, so that a thread that was once stopped or swapped out inside the recorder does
 * not end the timing for good. No window can really cost a thread this much. */
static const double MAX_WINDOW_NS = 200.0 * NS_PER_MS;

static double clamp(double value, double low, double high) {
    return MIN(MAX(value, low), high);
}

void budget_charge(struct budget *budget, struct budget_spending spending) {
    double second_ns = budget->share * NS_PER_S; /* What a second of the run earns. */
    double earned_ns = budget->share * (double)spending.elapsed_ns;
    double window_ns = spending.in_window ? (double)spending.rows_ns : 0;
    double picks_ns = (double)spending.rows_ns - window_ns;
    /* Counting runs up no debt: it cannot be cut, and its cost is a noisy estimate. */
    double income_ns = MAX(MEASURED_SHARE * earned_ns - (double)spending.counts_ns, 0);

    budget->credit_ns = clamp(budget->credit_ns + income_ns - window_ns - picks_ns,
                              -MAX(20 * second_ns, MAX_WINDOW_NS), second_ns);
    if (budget->credit_ns > 0) {
        budget->window_debt_ns = budget->pick_debt_ns = 0;
        return;
    }
    budget->window_debt_ns =
        clamp(budget->window_debt_ns + window_ns - WINDOWS_SHARE * earned_ns, 0, MAX_WINDOW_NS);
    budget->pick_debt_ns =
        clamp(budget->pick_debt_ns + picks_ns - PICKS_SHARE * earned_ns, 0, 20 * second_ns);
}

bool budget_allows_window(const struct budget *budget) {
    return budget->window_debt_ns <= 0;
}

double budget_pick_period_ns(const struct budget *budget) {
    double debt_seconds = budget->pick_debt_ns / (budget->share * NS_PER_S);
    double cost_ns = PICK_COST_NS * MIN(1 + COLDEST_PICK * debt_seconds, COLDEST_PICK);
    return cost_ns / (PICKS_SHARE * budget->share);
}

bool budget_is_overdrawn(const struct budget *budget) {
    return budget->pick_debt_ns > 10 * budget->share * NS_PER_S;
}
