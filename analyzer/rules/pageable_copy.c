/* Large copies go through pageable memory, which the driver must stage while the host waits. */
#include "analyzer/rules/rule.h"

void rule_pageable_copy(const struct rule_input *input, struct findings *found) {
    struct copy_loss loss;
    if (copy_loss_of(&input->copy_costs, copy_loss_is_large_and_pageable, &loss))
        ARRAY_PUSH(found->list, (struct finding){
                                    .ceiling_ns = (double)copy_loss_ns(&loss),
                                    .place = loss.place,
                                    .example = loss.longest,
                                    .evidence.pageable_copy = loss.copies,
                                });
}
