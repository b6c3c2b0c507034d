/* The steady state's idle time by cause, and the calls to blame for it. */
#pragma once

#include "analyzer/rules/blame.h"
#include "analyzer/rules/steady_state.h"

/* Of one cause, on the device that loses most to it. */
struct idle_loss {
    struct idle_evidence idle;
    const struct device_usage *device;
    int64_t ceiling_ns; /* Includes restarting after each gap of which it is the main cause. */
    struct example longest;
    struct blame blame; /* The wait or allocation, or else the launch that ends the gap. */
};

struct idle_losses {
    struct idle_loss by_cause[IDLE_CAUSES];
};

struct idle_losses idle_losses_measure(const struct steady_state *steady);
void idle_losses_clear(struct idle_losses *losses);

/* NULL if the cause is too small to report. */
const struct idle_loss *idle_loss_of(const struct idle_losses *losses, enum idle_cause cause);

/* A finding with its ceiling, example and place, for the rule to add evidence to. */
struct finding idle_loss_finding(const struct idle_loss *loss, const struct trace *trace);
