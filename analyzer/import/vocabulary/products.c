#include "analyzer/import/vocabulary/products.h"

#include "analyzer/import/vocabulary/tensors.h"
#include "analyzer/text/text.h"

#include <string.h>

enum { BETA = 3 };

/* Operators such as `linear`, `matmul` and `einsum` call one of these. */
static const struct product {
    const char *name;
    size_t axes;     /* Of each matrix. */
    bool has_addend; /* It comes before the matrices, and its factor `beta` after them. */
} PRODUCTS[] = {
    {"aten::mm", 2, false},         {"aten::addmm", 2, true},
    {"aten::addmm_", 2, true},      {"aten::_addmm_activation", 2, true},
    {"aten::bmm", 3, false},        {"aten::baddbmm", 3, true},
    {"aten::baddbmm_", 3, true},    {"aten::_int_mm", 2, false},
    {"aten::_scaled_mm", 2, false}, {"aten::_scaled_mm_v2", 2, false},
};

static const struct product *find_product(const char *name) {
    for (size_t i = 0; strstr(name, "mm") && i < COUNT_OF(PRODUCTS); i++)
        if (strcmp(name, PRODUCTS[i].name) == 0)
            return &PRODUCTS[i];
    return NULL;
}

/* An addend that is broadcast is read only once. */
static int64_t addend_elements(const struct product *product, struct operator_inputs inputs) {
    struct tensor_shape addend;
    if (!product->has_addend || tensors_is_zero(inputs.values, BETA))
        return 0;
    return tensors_shape(inputs.shapes, 0, &addend) ? addend.elements : UNKNOWN;
}

bool products_describe(const char *name, struct operator_inputs inputs,
                       struct library_signature_row *signature) {
    const struct product *product = find_product(name);
    struct tensor_shape a, b;
    if (!product || !tensors_shape(inputs.shapes, product->has_addend, &a) ||
        !tensors_shape(inputs.shapes, product->has_addend + 1, &b) || a.axes != product->axes ||
        b.axes != product->axes)
        return false;
    size_t rows = product->axes - 2, columns = product->axes - 1;
    if (a.sizes[columns] != b.sizes[rows] || (rows && a.sizes[0] != b.sizes[0]))
        return false;
    struct element_type type = tensors_type(inputs.types, product->has_addend);
    int64_t batch = rows ? a.sizes[0] : 1, m = a.sizes[rows], n = b.sizes[columns];
    /* An element of fp4 packs two numbers. */
    int64_t k = tensors_multiply(a.sizes[columns], texts_equal(type.name, "fp4") ? 2 : 1);
    int64_t results = tensors_multiply(batch, tensors_multiply(m, n));
    int64_t read =
        tensors_add(tensors_add(a.elements, b.elements), addend_elements(product, inputs));
    int64_t result_bytes = texts_equal(type.name, "int8") ? (int64_t)sizeof(int32_t) : type.bytes;
    *signature = ROW(library_signature_row, .library = "pytorch", .function = product->name,
                     .data_type = type.name, .m = m, .n = n, .k = k, .batch = batch,
                     .flops = tensors_multiply(2, tensors_multiply(results, k)),
                     .bytes = tensors_add(tensors_multiply(read, type.bytes),
                                          tensors_multiply(results, result_bytes)));
    return true;
}

static bool has_any(const char *kernel, const char *const *words) {
    for (; *words; words++)
        if (strcasestr(kernel, *words))
            return true;
    return false;
}

/* PyTorch copies an addend into the result first. A sparse matrix has the sizes of a dense one. */
bool products_include_kernel(const char *kernel) {
    static const char *const OTHERS[] = {"elementwise_kernel", "cusparse", "rocsparse", "csrmm",
                                         "copyBuffer",         NULL};
    return !has_any(kernel, OTHERS);
}

/* "s1688" is the tensor cores' instruction with fp32 sums. */
bool products_kernel_is_tf32(const char *kernel) {
    static const char *const MARKS[] = {"tf32",     "s1688gemm", "s1684gemm",
                                        "tensorop", "nvjet_sss", NULL};
    return has_any(kernel, MARKS);
}
