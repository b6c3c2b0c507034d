/* Attention runs as two products around a softmax, so its scores go to memory and back. */
#include "analyzer/rules/rule.h"
#include "analyzer/text/text.h"

#include <string.h>

enum {
    MOST_BETWEEN = 16, /* Scaling, masks, biases, casts, dropout and copies, on each side. */
    /* The two products do the same arithmetic, so their times are within this factor. So are those
     * of the softmax and what goes with it, which pass over all the scores. */
    MOST_TIME_RATIO = 8,
};

/* A fused kernel still does the products' arithmetic. */
#define MOST_OF_A_PRODUCT 0.9

static bool has_operator(const struct stream_item *item, const char *part) {
    const char *name = category_operator_of(item->op->site);
    return name && strstr(name, part);
}

/* PyTorch looks for rows that are wholly masked, with a reduction of booleans. Any other reduction
 * belongs to a loss, a router or a choice of class. */
static bool may_lie_between(const struct stream_item *item) {
    const struct activity *activity = item->op->site->activity;
    if (activity->kind == OPERATION_COPY)
        return texts_equal(activity->direction, "DtoD");
    if (item->kind.category == CATEGORY_reduction)
        return strstr(activity->name, "ReduceOp<bool") || has_operator(item, "scaled_dot_product");
    return item->kind.category == CATEGORY_elementwise ||
           item->kind.category == CATEGORY_conversion || item->kind.traits & KERNEL_HELPER;
}

/* PyTorch splits an operation on a very large tensor into several launches. */
static bool is_same_kernel(const struct stream_item *left, const struct stream_item *right) {
    return left->op->site->activity->name == right->op->site->activity->name;
}

/* The product nearest to the softmax on one side, where `side` is -1 or 1. Or NULL. */
static const struct stream_item *product_beside(const struct stream_item *softmax, int side,
                                                const struct stream_item *end) {
    const struct stream_item *item = softmax;
    for (int between = 0; between <= MOST_BETWEEN;) {
        if (side < 0 ? item->is_first : item + 1 == end || item[1].is_first)
            return NULL;
        item += side;
        if (item->kind.traits & KERNEL_PRODUCT)
            return item->kind.category == CATEGORY_convolution ? NULL : item;
        if (is_same_kernel(item, item - side))
            continue;
        if (!may_lie_between(item))
            return NULL;
        between++;
    }
    return NULL;
}

/* Attention multiplies activations by activations, and a layer by its weights. */
static bool is_layer(const struct stream_item *product) {
    return has_operator(product, "linear") || has_operator(product, "aten::addmm") ||
           has_operator(product, "AddmmBackward");
}

static const struct library_call *shape_of(const struct stream_item *product) {
    const struct library_call *call = product->op->site->library_call;
    return call && call->m > 0 && call->n > 0 && call->k > 0 ? call : NULL;
}

/* Whether the second takes a matrix of the size that the first gives. Batches are multiplied in,
 * since grouped queries fold them into the rows. */
static bool feeds(const struct library_call *first, const struct library_call *second) {
    double scores = (double)MAX(first->batch, 1) * (double)first->m * (double)first->n;
    double inner = (double)MAX(second->batch, 1) * (double)second->k;
    return (second->k == first->m || second->k == first->n) &&
           (scores == inner * (double)second->m || scores == inner * (double)second->n);
}

static bool is_near(int64_t left_ns, int64_t right_ns) {
    return MAX(left_ns, right_ns) / MOST_TIME_RATIO <= MIN(left_ns, right_ns);
}

static bool is_attention(const struct fusion *run) {
    if (is_layer(run->first) || is_layer(run->last))
        return false;
    if (shape_of(run->first) && shape_of(run->last))
        return feeds(shape_of(run->first), shape_of(run->last));
    int64_t first_ns = run->first->op->duration_ns, last_ns = run->last->op->duration_ns;
    int64_t between_ns = 0;
    for (const struct stream_item *item = run->first + 1; item < run->last; item++)
        between_ns += item->op->duration_ns;
    return is_near(first_ns, last_ns) && between_ns >= MIN(first_ns, last_ns) / MOST_TIME_RATIO;
}

/* Fusing removes the kernels between the products. It also spares each product one pass over the
 * scores, where the softmax makes two. */
static void measure(struct fusion *run) {
    int64_t softmax_ns = 0;
    for (const struct stream_item *item = run->lead;
         item < run->last && is_same_kernel(item, run->lead); item++)
        softmax_ns += item->op->duration_ns;
    for (const struct stream_item *item = run->first; item <= run->last; item++) {
        run->kernels += item->op->site->activity->kind == OPERATION_KERNEL;
        run->total_ns += item->own_ns;
        run->saved_ns +=
            item->kind.traits & KERNEL_PRODUCT
                ? MIN(softmax_ns / 2, (int64_t)(MOST_OF_A_PRODUCT * (double)item->own_ns))
                : item->own_ns;
    }
}

/* The backward pass has two products on each side. */
static void widen(struct fusion *run, const struct stream_item *taken,
                  const struct stream_item *end) {
    const struct stream_item *before = product_beside(run->first, -1, end);
    const struct stream_item *after = product_beside(run->last, 1, end);
    if (before && (!taken || before > taken) && !is_layer(before))
        run->first = before;
    if (after && !is_layer(after))
        run->last = after;
}

fusion_list fusions_of_attention(const struct stream_item *begin, const struct stream_item *end) {
    fusion_list list = {0};
    const struct stream_item *taken = NULL;
    bool has_forward = false;
    for (const struct stream_item *item = begin; item < end; item++) {
        if (!(item->kind.traits & (KERNEL_SOFTMAX | KERNEL_SOFTMAX_GRADIENT)) || item->is_first ||
            is_same_kernel(item, item - 1))
            continue;
        struct fusion run = {.first = product_beside(item, -1, end),
                             .last = product_beside(item, 1, end),
                             .lead = item,
                             .kind = has_operator(item, "scaled_dot_product") ? FUSION_FALLBACK
                                                                              : FUSION_ATTENTION,
                             .is_backward = item->kind.traits & KERNEL_SOFTMAX_GRADIENT};
        if (!run.first || !run.last || (taken && run.first <= taken) || !is_attention(&run))
            continue;
        if (run.is_backward)
            widen(&run, taken, end);
        measure(&run);
        ARRAY_PUSH(list, run);
        taken = run.last;
        has_forward |= !run.is_backward;
    }
    /* A backward operator's name does not say that it serves a fallback. */
    bool has_own = false;
    ARRAY_EACH (run, list)
        has_own |= !run->is_backward && run->kind == FUSION_ATTENTION;
    ARRAY_EACH (run, list)
        run->kind = has_own ? run->kind : FUSION_FALLBACK;
    list.count = has_forward ? list.count : 0;
    return list;
}

void rule_unfused_attention(const struct rule_input *input, struct findings *found) {
    fusions_report(&input->fusions, &input->fusions.attention, found);
}
