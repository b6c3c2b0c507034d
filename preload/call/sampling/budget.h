/* The accounts of sampled timing: how the host time that the user allowed is divided between
 * windows and the launches picked between them.
 *
 * This is arithmetic only. It reads no clock, and its caller owns the state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros but for `share`. */
struct budget {
    double share;            /* Of the wall time. */
    double others_share;     /* Of the wall time: what counting and picking have cost lately. */
    double window_credit_ns; /* Earned for windows and not yet spent. Below 0, a debt. */
    double pick_debt_ns;     /* What picked launches have cost beyond their own share. */
};

/* A stretch of the run, and the time that the program's threads spent in the recorder during it. */
struct budget_spending {
    int64_t elapsed_ns;
    int64_t counts_ns, rows_ns; /* On calls without a row, and with one. */
    bool in_window;
};

/* How far the windows' account may go either way. */
struct budget_limits {
    double saving_for_ns; /* The cost of the next window. A second's budget can always be saved. */
    int64_t repaying_ns;  /* A debt that would take longer to repay is written off. */
};

void budget_charge(struct budget *budget, struct budget_spending spending,
                   struct budget_limits limits);

/* The share of the wall time that windows earn now. */
double budget_window_share(const struct budget *budget);

/* Between windows, one launch may be timed for each stretch of device time this long. */
double budget_pick_period_ns(const struct budget *budget);

/* Whether timing between windows has cost so much that new kernels should go untimed there. */
bool budget_is_overdrawn(const struct budget *budget);
