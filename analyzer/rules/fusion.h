/* Finds the runs of kernels that one fused kernel could replace, for the rules on fusion. A kernel
 * is in at most one run, and the rules on single kernels leave it alone. */
#pragma once

#include "analyzer/rules/finding.h"
#include "analyzer/rules/steady_state.h"

/* An operation among the others of its stream. */
struct stream_item {
    const struct operation *op;
    struct kernel_kind kind;
    int64_t own_ns; /* Its time, less what a kernel that started before it shares. */
    bool is_first;  /* Of its stream or step, or after work that is not known. */
};

struct fusion {
    const struct stream_item *first, *last;
    const struct stream_item *lead; /* The one that it is named after. */
    const struct site *site; /* The lead's, or that of a like run whose place is better known. */
    enum fusion_kind kind;
    int64_t kernels, total_ns, saved_ns;
    bool is_backward;
};

typedef ARRAY(struct fusion) fusion_list;

struct fusions {
    fusion_list attention, chains; /* Empty unless they are worth a finding together. */

    const struct steady_state *steady; /* Private, like the rest. */
    ARRAY(struct stream_item) items;   /* Stream after stream, without memsets. */
    bool *is_claimed;                  /* By position in the steady state. Or NULL. */
};

struct fusions fusions_find(const struct steady_state *steady, const struct categories *categories);
void fusions_clear(struct fusions *fusions);

/* Whether a finding on fusion counts this operation of the steady state. */
static inline bool fusions_claim(const struct fusions *fusions, const struct operation *op) {
    return fusions->is_claimed && fusions->is_claimed[op - fusions->steady->operations.items];
}

/* Adds a finding for each function of the program whose runs matter, and one for the rest. */
void fusions_report(const struct fusions *fusions, const fusion_list *list, struct findings *found);

/* Each rule's search of the items from `begin` to `end`, in that rule's file. */
fusion_list fusions_of_attention(const struct stream_item *begin, const struct stream_item *end);
fusion_list fusions_of_chains(const struct fusions *fusions, const struct stream_item *begin,
                              const struct stream_item *end);
