/* A kernel's block is no multiple of the warp size, so some lanes never work. */
#include "analyzer/rules/shape_waste.h"

#include <math.h>

#define LEAST_WASTE 0.1

static double lanes_of(const struct activity *activity, const struct launch_fit *fit) {
    double warp = (double)activity->device->limits.warp_size;
    return warp > 0 ? ceil(fit->block_threads / warp) * warp : NAN;
}

static double waste_of(const struct activity *activity, const struct launch_fit *fit) {
    double waste = 1 - fit->block_threads / lanes_of(activity, fit);
    return waste >= LEAST_WASTE && !kernel_is_from_library(activity->name) ? waste : 0;
}

static void describe(const struct activity *activity, const struct launch_fit *fit,
                     struct finding *finding) {
    struct words lanes = words_count(lanes_of(activity, fit));
    words_append(&finding->evidence, "a block of %s takes %s lanes, so %s of them are empty.",
                 words_counted(fit->block_threads, "thread").text, lanes.text,
                 words_share(waste_of(activity, fit)).text);
    finding->recommendation = memory_format(
        "Make the block a multiple of %s threads, such as %s, and launch fewer blocks.",
        words_count((double)activity->device->limits.warp_size).text, lanes.text);
}

void rule_partial_warp(struct rule_context *context) {
    shape_rule_apply(context, &(struct shape_rule){waste_of, describe});
}
