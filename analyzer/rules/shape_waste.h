/* The steady state's kernels by launch shape, for the rules on shapes and durations. */
#pragma once

#include "analyzer/kernel/launch_fit.h"
#include "analyzer/rules/rule.h"

struct shape_time {
    const struct activity *activity;
    int64_t launches, total_ns;
    /* What a faster kernel could give back: the time in which it had the device to itself, less
     * the few microseconds that any kernel takes. First launches are left out. */
    int64_t improvable_ns;
    const struct operation *longest;
};

typedef ARRAY(struct shape_time) shape_times;

/* By shape's index. Only compute kernels have launches. The analysis owns them. */
const shape_times *shape_times_of(struct analysis *analysis);

struct shape_rule {
    /* The share of its time that this shape wastes: 0 or NAN for none. */
    double (*waste_of)(const struct activity *activity, const struct launch_fit *fit);
    /* Appends to the evidence, and sets the recommendation, for a kernel's worst shape. */
    void (*describe)(const struct activity *activity, const struct launch_fit *fit,
                     struct finding *finding);
};

/* Reports each kernel whose shapes waste enough between them. */
void shape_rule_apply(struct rule_context *context, const struct shape_rule *rule);

/* Whether it comes from a library, whose users do not choose its launch shape. */
bool kernel_is_from_library(const char *name);
