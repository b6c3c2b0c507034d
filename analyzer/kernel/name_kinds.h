/* The kind of work that a kernel does, going by its name alone. Any thread. */
#pragma once

#include <stdbool.h>

/* X(name in SQL, words for a sentence) */
#define EACH_CATEGORY(X)                                                                           \
    X(other, "other kernels")                                                                      \
    X(matmul, "matrix products")                                                                   \
    X(convolution, "convolutions")                                                                 \
    X(attention, "attention")                                                                      \
    X(normalization, "norms and softmax")                                                          \
    X(reduction, "reductions")                                                                     \
    X(elementwise, "elementwise kernels")                                                          \
    X(conversion, "casts and layout changes")                                                      \
    X(optimizer, "the optimizer")                                                                  \
    X(communication, "communication")

enum kernel_category {
#define CATEGORY_CONSTANT(name, words) CATEGORY_##name,
    EACH_CATEGORY(CATEGORY_CONSTANT) CATEGORIES
};

/* What rules need to know beyond the category. */
enum kernel_trait {
    KERNEL_PRODUCT = 1 << 0,          /* A matrix product, whatever it serves. */
    KERNEL_HELPER = 1 << 1,           /* It prepares or finishes one, as a split-K sum does. */
    KERNEL_SOFTMAX = 1 << 2,          /* But not its logarithm, which only a loss takes. */
    KERNEL_SOFTMAX_GRADIENT = 1 << 3, /* Likewise. */
    /* It applies one operation of a framework or library to each element of whole arrays. */
    KERNEL_ONE_OPERATION = 1 << 4,
    KERNEL_JOINS_CHAIN = 1 << 5,   /* A fill, concatenation or reduction that fuses with those. */
    KERNEL_FEEDS_PRODUCT = 1 << 6, /* It transforms a convolution into the product that follows. */
    KERNEL_PYTORCH = 1 << 7,
};

struct kernel_kind {
    enum kernel_category category;
    unsigned traits;
};

/* The name may be mangled. One that leaves doubt is `other`. Names never give `communication`,
 * which trace/communication.h decides. */
struct kernel_kind name_kind(const char *name);

const char *category_name(enum kernel_category category);  /* "matmul" */
const char *category_words(enum kernel_category category); /* "matrix products" */
