/* A kernel's last wave of blocks leaves much of the device empty. */
#include "analyzer/rules/shape_waste.h"

#include <math.h>

#define LEAST_WASTE 0.2

static double waste_of(const struct activity *activity, const struct launch_fit *fit) {
    (void)activity;
    double waste = 1 - fit->waves / ceil(fit->waves);
    return fit->waves > 1 && waste >= LEAST_WASTE ? waste : 0;
}

static void describe(const struct activity *activity, const struct launch_fit *fit,
                     struct finding *finding) {
    double at_once = round(fit->blocks / fit->waves);
    words_append(&finding->evidence,
                 "%s, of which %s fit at once, so the last of %s is only %s full.",
                 words_counted(fit->blocks, "block").text, words_count(at_once).text,
                 words_counted(ceil(fit->waves), "wave").text,
                 words_share(fit->waves - floor(fit->waves)).text);
    struct words whole = words_count(floor(fit->waves) * at_once);
    finding->recommendation =
        kernel_is_from_library(activity->name)
            ? memory_format(
                  "The library picks this grid from the problem's size: choose a batch or "
                  "matrix size that gives a multiple of %s blocks.",
                  words_count(at_once).text)
            : memory_format("Launch %s blocks with a grid-stride loop, or many more smaller ones.",
                            whole.text);
}

void rule_tail_wave(struct rule_context *context) {
    shape_rule_apply(context, &(struct shape_rule){waste_of, describe});
}
