/* The steady state's idle time by cause, and the places in the program to blame for it. */
#pragma once

#include "analyzer/rules/finding.h"
#include "analyzer/rules/steady_state.h"

/* Some of the idle time with one cause. A zeroed one is empty. */
struct idle_sum {
    int64_t ns, gaps, longest_ns;
    int64_t ceiling_ns; /* Includes restarting after each gap of which it is the main cause. */
    struct example longest;
};

/* Of one cause, on the device that loses most to it. */
struct idle_loss {
    const struct steady_state *steady;
    const struct device_usage *device;
    enum idle_cause cause;
    int64_t most_gain_ns;     /* A busier device may limit every ceiling to this. */
    struct idle_sum *by_site; /* The wait or allocation, or else the launch that ends the gap. */
    struct text_pool *texts;  /* The findings' own, for the names of places. */
};

struct idle_losses {
    struct idle_loss by_cause[IDLE_CAUSES];
};

struct idle_losses idle_losses_measure(const struct steady_state *steady, struct text_pool *texts);
void idle_losses_clear(struct idle_losses *losses);

/* NULL if the cause is too small to report. */
const struct idle_loss *idle_loss_of(const struct idle_losses *losses, enum idle_cause cause);

/* A gap's part with this cause. Empty if that is no loss that a rule counts. */
struct idle_sum idle_sum_of_gap(const struct idle_gap *gap, enum idle_cause cause);

/* The launch that the device waits for in a gap. */
const struct site *idle_gap_next_site(const struct steady_state *steady,
                                      const struct idle_gap *gap);

void idle_sum_add(struct idle_sum *into, const struct idle_sum *from);

struct idle_evidence idle_loss_evidence(const struct idle_loss *loss, const struct idle_sum *sum);
