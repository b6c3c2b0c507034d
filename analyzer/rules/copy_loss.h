/* The wall time that the steady state's copies cost. */
#pragma once

#include "analyzer/rules/blame.h"
#include "analyzer/rules/steady_state.h"

/* Every copy, with the idle time around it and the kernels beside it. */
struct copy_costs {
    const struct steady_state *steady; /* Private, like the rest. */
    struct device_copies *devices;     /* By index. NULL if nothing was copied. */
};

struct copy_costs copy_costs_measure(const struct steady_state *steady);
void copy_costs_clear(struct copy_costs *costs);

/* What some of the copies cost, on the device that loses most to them. */
struct copy_loss {
    struct copy_evidence copies;
    const struct device_usage *device;
    struct finding_place place;
    struct example longest;
};

/* Of the copies that `is_chosen` picks. False if they cost too little to report. */
bool copy_loss_of(const struct copy_costs *costs, bool (*is_chosen)(const struct operation *copy),
                  struct copy_loss *loss);

static inline int64_t copy_loss_ns(const struct copy_loss *loss) {
    return loss->copies.exposed_ns + loss->copies.idle_ns;
}

bool copy_loss_is_large_and_pageable(const struct operation *copy);
