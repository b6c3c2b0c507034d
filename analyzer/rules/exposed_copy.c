/* Large transfers run while no kernel does, although there are kernels to hide them behind. */
#include "analyzer/analysis/copy_places.h"
#include "analyzer/rules/rule.h"

#include <string.h>

/* A copy within a device competes with its kernels for the same memory. A pageable one cannot
 * overlap until it is pinned, which `pageable_copy` says. */
static bool is_large_transfer(const struct costed_copy *copy) {
    const char *direction = copy->op->site->activity->direction;
    return copy_is_large(copy->op) && !(copy->op->flags & OPERATION_PAGEABLE) && direction &&
           strpbrk(direction, "HP") && !copy->is_repeated_upload;
}

static void judge(const struct steady_state *steady, const struct copy_loss *loss,
                  struct finding *finding) {
    int64_t cover_ns = copy_cover_ns(loss->device);
    int64_t hidden_ns = MIN(loss->copies.exposed_ns, cover_ns);
    if ((double)hidden_ns >= steady->least_ns)
        finding->ceiling_ns = (double)(hidden_ns + loss->copies.idle_ns);
    finding->evidence.exposed_copy = (struct exposed_copy_evidence){loss->copies, cover_ns};
}

void rule_exposed_copy(const struct rule_input *input, struct findings *found) {
    copy_loss_find(&(struct copy_rule){.is_chosen = is_large_transfer, .judge = judge},
                   &input->copy_costs, found);
}
