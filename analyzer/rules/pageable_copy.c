/* Large copies go through pageable memory, which the driver must stage while the host waits. */
#include "analyzer/analysis/copy_places.h"
#include "analyzer/rules/rule.h"

static bool is_large_and_pageable(const struct costed_copy *copy) {
    return copy->op->flags & OPERATION_PAGEABLE && copy_is_large(copy->op) &&
           !copy->is_repeated_upload;
}

static void judge(const struct steady_state *steady, const struct copy_loss *loss,
                  struct finding *finding) {
    (void)steady;
    finding->ceiling_ns = (double)copy_loss_ns(loss);
    finding->evidence.pageable_copy = loss->copies;
}

void rule_pageable_copy(const struct rule_input *input, struct findings *found) {
    copy_loss_find(&(struct copy_rule){.is_chosen = is_large_and_pageable, .judge = judge},
                   &input->copy_costs, found);
}
