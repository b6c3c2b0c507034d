/* Many copies are so small that nearly all of their time is fixed cost. */
#include "analyzer/analysis/copy_places.h"
#include "analyzer/rules/rule.h"
#include "analyzer/text/text.h"

enum { MANY = 20, MANY_EACH_STEP = 4 };

/* What a lone read of a result costs is the wait for it, which is for `sync`. */
static bool is_small(const struct costed_copy *copy) {
    const char *direction = copy->op->site->activity->direction;
    bool is_read = direction && text_ends_with(direction, "H");
    return !copy_is_large(copy->op) && (copy->is_in_series || !is_read);
}

static void judge(const struct steady_state *steady, const struct copy_loss *loss,
                  struct finding *finding) {
    size_t least = MAX(MANY, MANY_EACH_STEP * steady->steps->steady_count);
    finding->ceiling_ns = (size_t)loss->copies.count >= least ? (double)copy_loss_ns(loss) : 0;
    finding->evidence.small_copies = loss->copies;
}

void rule_small_copies(const struct rule_input *input, struct findings *found) {
    copy_loss_find(&(struct copy_rule){.is_chosen = is_small, .judge = judge}, &input->copy_costs,
                   found);
}
