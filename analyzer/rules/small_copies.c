/* Many copies are so small that nearly all of their time is fixed cost. */
#include "analyzer/rules/rule.h"

enum { MANY = 20 };

static bool is_small(const struct operation *copy) {
    return copy->bytes < SMALL_COPY_BYTES;
}

void rule_small_copies(const struct rule_input *input, struct findings *found) {
    struct copy_loss loss;
    if (copy_loss_of(&input->copy_costs, is_small, &loss) && loss.copies.count >= MANY)
        ARRAY_PUSH(found->list, (struct finding){
                                    .ceiling_ns = (double)copy_loss_ns(&loss),
                                    .place = loss.place,
                                    .example = loss.longest,
                                    .evidence.small_copies = loss.copies,
                                });
}
