/* The wall time that the steady state's copies cost, place by place. */
#pragma once

#include "analyzer/rules/finding.h"
#include "analyzer/rules/steady_state.h"

struct costed_copy {
    const struct operation *op;
    int64_t idle_ns;   /* Around it, that it causes. */
    bool is_in_series; /* It is small, and so is a copy just before or after it. */
    enum repetition repetition;
    bool is_repeated_upload; /* The rule of that name has it, so no other does. */
};

/* Every copy, with the idle time around it and the kernels beside it. */
struct copy_costs {
    const struct steady_state *steady; /* Private, like the rest. */
    struct device_copies *devices;     /* By index. NULL if nothing was copied. */
};

struct copy_costs copy_costs_measure(const struct steady_state *steady,
                                     const struct categories *categories);
void copy_costs_clear(struct copy_costs *costs);

/* What the copies of one place cost; or, with no place, those of several that are too small. */
struct copy_loss {
    struct copy_evidence copies;
    const struct device_usage *device;
    struct finding_place place;
    struct example longest;
};

struct copy_rule {
    bool (*is_chosen)(const struct costed_copy *copy);
    /* Gives the finding its ceiling and evidence. A ceiling of 0 makes it no finding. */
    void (*judge)(const struct steady_state *steady, const struct copy_loss *loss,
                  struct finding *finding);
    bool has_one_cause; /* All its places make one finding, which names the largest. */
};

/* On the device that loses most to the chosen copies, adds a finding for each place that matters,
 * and one for all the others if they matter together. */
void copy_loss_find(const struct copy_rule *rule, const struct copy_costs *costs,
                    struct findings *found);

static inline int64_t copy_loss_ns(const struct copy_loss *loss) {
    return loss->copies.exposed_ns + loss->copies.idle_ns;
}

/* The device's kernel time that overlaps no copy, and so could hide one. */
static inline int64_t copy_cover_ns(const struct device_usage *device) {
    return device->kernel_or_copy_ns - device->copy_ns + device->graph_ns;
}
