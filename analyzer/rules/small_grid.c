/* A kernel has fewer blocks than the device has multiprocessors. */
#include "analyzer/rules/shape_waste.h"

#define LEAST_WASTE 0.25

static double waste_of(const struct activity *activity, const struct launch_fit *fit) {
    double multiprocessors = (double)activity->device->limits.multiprocessors;
    double waste = multiprocessors > 0 ? 1 - fit->blocks / multiprocessors : 0;
    return waste >= LEAST_WASTE ? waste : 0;
}

static void describe(const struct activity *activity, const struct launch_fit *fit,
                     struct finding *finding) {
    struct words multiprocessors = words_count((double)activity->device->limits.multiprocessors);
    words_append(&finding->evidence, "%s for %s multiprocessors, so %s of them have nothing to do.",
                 words_counted(fit->blocks, "block").text, multiprocessors.text,
                 words_share(waste_of(activity, fit)).text);
    finding->recommendation =
        kernel_is_from_library(activity->name)
            ? memory_format("The library picks this grid from the problem's size: use a larger "
                            "batch, or run independent calls on several streams.")
            : memory_format("Split the work over at least %s blocks, or run independent launches "
                            "on several streams.",
                            multiprocessors.text);
}

void rule_small_grid(struct rule_context *context) {
    shape_rule_apply(context, &(struct shape_rule){waste_of, describe});
}
