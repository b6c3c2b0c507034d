#include "analyzer/kernel/category.h"

#include "analyzer/text/text.h"

#include <fnmatch.h>
#include <string.h>

#define ONLY(name) (1U << CATEGORY_##name)

/* An operator says what its kernels are for. It overrules only some categories of their names: the
 * product that cuDNN runs for a convolution is convolution, but the bias that follows is not. */
static const struct {
    const char *pattern;
    enum kernel_category category;
    unsigned overrules;
} OPERATORS[] = {
    {"@(aten::?(_|cudnn_|miopen_)conv@([123]d|olution|_transpose)*|*Convolution*Backward*)",
     CATEGORY_convolution, ONLY(other) | ONLY(matmul)},
    {"@(aten::*@(scaled_dot_product|flash_attention|efficient_attention)*|*ScaledDotProduct*)",
     CATEGORY_attention, ONLY(other) | ONLY(matmul) | ONLY(convolution) | ONLY(normalization)},
    {"@(aten::@(linear|matmul|mm|addmm|bmm|baddbmm|mv|addmv|_scaled_mm|_int_mm)|"
     "?(* )@(Mm|Addmm|Bmm|Baddbmm)Backward0)",
     CATEGORY_matmul, ONLY(other) | ONLY(convolution)},
    {"@(aten::*@(layer|batch|group|instance|rms)_norm*|*@(Layer|Batch|Group|Rms)NormBackward*)",
     CATEGORY_normalization, ONLY(other) | ONLY(reduction) | ONLY(elementwise)},
    {"aten::_fused_@(adam|sgd|adagrad)*", CATEGORY_optimizer, ONLY(other)},
};

const char *category_operator_of(const struct site *site) {
    if (site->caller && site->caller->operator_name)
        return site->caller->operator_name;
    const char *outermost = NULL;
    for (const struct range *range = site->range; range; range = range->parent)
        outermost = text_starts_with(range->name, "aten::") ? range->name : outermost;
    return outermost;
}

/* Its row of OPERATORS, or their count. `known` remembers the answers. */
static size_t operator_row(struct map *known, const char *name) {
    bool is_new = false;
    size_t *row = memory_check(map_put(known, &name, sizeof name, sizeof *row, &is_new));
    while (is_new && *row < COUNT_OF(OPERATORS) &&
           fnmatch(OPERATORS[*row].pattern, name, FNM_EXTMATCH) != 0)
        ++*row;
    return *row;
}

static struct kernel_kind kind_in_context(struct kernel_kind kind, const struct site *site,
                                          struct map *known) {
    if (kind.category == CATEGORY_communication)
        return kind;
    if (site->library_call && site->library_call->m != UNKNOWN &&
        text_starts_with(site->library_call->library, "cublas"))
        kind = (struct kernel_kind){CATEGORY_matmul,
                                    kind.traits & KERNEL_HELPER ? KERNEL_HELPER : KERNEL_PRODUCT};
    const char *name = category_operator_of(site);
    size_t row = name ? operator_row(known, name) : COUNT_OF(OPERATORS);
    if (row < COUNT_OF(OPERATORS) && OPERATORS[row].overrules & 1U << kind.category) {
        kind.category = OPERATORS[row].category;
        kind.traits &= ~(KERNEL_ONE_OPERATION | KERNEL_JOINS_CHAIN);
        kind.traits |= kind.category == CATEGORY_matmul ? KERNEL_PRODUCT : 0;
    }
    return kind;
}

static bool is_kernel(const struct site *site) {
    return site->activity && site->activity->kind == OPERATION_KERNEL;
}

static bool is_in_optimizer_step(const struct site *site) {
    for (const struct range *range = site->range; range; range = range->parent)
        if (text_starts_with(range->name, "Optimizer.step#"))
            return true;
    return false;
}

/* PyTorch's optimizers open a range. One that is given a closure, as Lightning does, runs the whole
 * model in it, and the range then says nothing. */
static void mark_optimizer(struct categories *categories, const struct trace *trace) {
    const unsigned of_model =
        ONLY(matmul) | ONLY(convolution) | ONLY(attention) | ONLY(normalization);
    ARRAY_EACH (site, trace->sites)
        if (of_model & 1U << category_of_site(categories, *site).category &&
            is_in_optimizer_step(*site))
            return;
    ARRAY_EACH (site, trace->sites)
        if (is_kernel(*site) && !(*site)->activity->is_communication && is_in_optimizer_step(*site))
            categories->by_site[(*site)->index].category = CATEGORY_optimizer;
}

/* Where no operator is known, only its neighbour shows that a product is part of a convolution. */
static void mark_winograd_products(struct categories *categories, const struct trace *trace) {
    int64_t *votes = memory_zeroed(trace->sites.count, sizeof *votes);
    for (size_t i = 1; i < trace->operations.count; i++) {
        const struct site *before = trace->operations.items[i - 1].site;
        bool is_fed = category_of_site(categories, before).traits & KERNEL_FEEDS_PRODUCT;
        votes[trace->operations.items[i].site->index] += is_fed ? 1 : -1;
    }
    for (size_t i = 0; i < trace->sites.count; i++)
        if (votes[i] > 0 && categories->by_site[i].category == CATEGORY_matmul &&
            !category_operator_of(trace->sites.items[i]))
            categories->by_site[i].category = CATEGORY_convolution;
    free(votes);
}

struct kernel_kind category_of_activity(const struct categories *categories,
                                        const struct activity *activity) {
    if (activity->kind != OPERATION_KERNEL)
        return (struct kernel_kind){0};
    return activity->is_communication ? (struct kernel_kind){.category = CATEGORY_communication}
                                      : categories->by_name[activity->by_name->index];
}

struct categories categories_of(const struct trace *trace) {
    struct categories categories = {
        .by_name = memory_zeroed(trace->names.count, sizeof *categories.by_name),
        .by_site = memory_zeroed(trace->sites.count, sizeof *categories.by_site)};
    ARRAY_EACH (name, trace->names) {
        categories.by_name[(*name)->index] = name_kind((*name)->activity->name);
        categories.traits |= categories.by_name[(*name)->index].traits;
    }
    categories.is_pytorch = categories.traits & KERNEL_PYTORCH;
    struct map known = {0};
    ARRAY_EACH (site, trace->sites)
        if (is_kernel(*site))
            categories.by_site[(*site)->index] = kind_in_context(
                category_of_activity(&categories, (*site)->activity), *site, &known);
    MAP_EACH (size_t, row, &known)
        categories.is_pytorch |= text_starts_with(*(const char *const *)map_key(row), "aten::");
    map_clear(&known);
    if (categories.traits & KERNEL_FEEDS_PRODUCT)
        mark_winograd_products(&categories, trace);
    mark_optimizer(&categories, trace);
    return categories;
}

void categories_clear(struct categories *categories) {
    free(categories->by_name);
    free(categories->by_site);
}
