/* The accounts of sampled timing: whether the host time that the user allowed can pay for a window.
 *
 * This is arithmetic only. It reads no clock, and its caller owns the state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros but for `share`. */
struct budget {
    double share;          /* Of the wall time. */
    double credit_ns;      /* Earned and not yet spent. */
    double window_debt_ns; /* What windows have cost beyond their own share, with no credit left. */
    double pick_debt_ns;   /* The same for the launches picked between windows. */
};

/* A stretch of the run, and the time that the program's threads spent in the recorder during it. */
struct budget_spending {
    int64_t elapsed_ns;
    int64_t counts_ns, rows_ns; /* On calls without a row, and with one. */
    bool in_window;
};

void budget_charge(struct budget *budget, struct budget_spending spending);

bool budget_allows_window(const struct budget *budget);

/* Between windows, one launch may be timed for each stretch of device time this long. */
double budget_pick_period_ns(const struct budget *budget);

/* Whether timing between windows has cost so much that new kernels should go untimed there. */
bool budget_is_overdrawn(const struct budget *budget);
