/* The same data is uploaded again and again, and the kernels are too short to hide it. */
#include "analyzer/rules/rule.h"

static bool is_repeated(const struct costed_copy *copy) {
    return copy->is_repeated_upload;
}

static void judge(const struct steady_state *steady, const struct copy_loss *loss,
                  struct finding *finding) {
    (void)steady;
    finding->ceiling_ns = (double)copy_loss_ns(loss);
    finding->evidence.repeated_upload =
        (struct exposed_copy_evidence){loss->copies, copy_cover_ns(loss->device)};
}

void rule_repeated_upload(const struct rule_input *input, struct findings *found) {
    copy_loss_find(&(struct copy_rule){is_repeated, judge, .has_one_cause = true},
                   &input->copy_costs, found);
}
