/* Where cuBLAS's functions have their arguments, and the constants of its headers. The recorder is
 * built without those headers, and these have been the same since cuBLAS 11. */
#pragma once

#include "preload/intercept/blas/functions.h"

#include <library_types.h>
#include <stdbool.h>
#include <stdint.h>

enum blas_compute_type {
    BLAS_COMPUTE_16F = 64,
    BLAS_COMPUTE_16F_PEDANTIC = 65,
    BLAS_COMPUTE_32F = 68,
    BLAS_COMPUTE_64F = 70,
    BLAS_COMPUTE_64F_PEDANTIC = 71,
    BLAS_COMPUTE_32F_FAST_16F = 74,
    BLAS_COMPUTE_32F_FAST_16BF = 75,
    BLAS_COMPUTE_32F_FAST_TF32 = 77,
    BLAS_COMPUTE_32F_EMULATED = 78,
    BLAS_COMPUTE_64F_EMULATED = 79,
};

enum blas_math_mode {
    BLAS_MATH_TENSOR_OP = 1,
    BLAS_MATH_TF32 = 3,
    BLAS_MATH_32F_EMULATED = 4, /* This and the next are bits. */
    BLAS_MATH_64F_EMULATED = 8,
};

/* Positions among the arguments. The handle is first, so 0 means that there is no such argument. */
struct blas_form {
    uint8_t transpose; /* Only of a product with a vector, which has no `k`. */
    uint8_t m, n, k, beta, batch, a_stride, b_stride, a_type, b_type, c_type, compute, algorithm;
    uint8_t groups; /* With this, the sizes and `batch` are arrays of that length. */
};

// clang-format off
#define BLAS_MATRICES .m = 3, .n = 4, .k = 5
#define BLAS_VECTOR .transpose = 1, .m = 2, .n = 3
#define BLAS_TYPES .a_type = 8, .b_type = 11, .c_type = 15

/* X(form, how many arguments it has, their positions) */
#define EACH_BLAS_FORM(X) \
    X(GEMM,         14, BLAS_MATRICES, .beta = 11) \
    X(GEMM_LISTED,  15, BLAS_MATRICES, .beta = 11, .batch = 14) \
    X(GEMM_STRIDED, 18, BLAS_MATRICES, .a_stride = 9, .b_stride = 12, .beta = 13, .batch = 17) \
    X(GEMV,         12, BLAS_VECTOR, .beta = 9) \
    X(GEMV_LISTED,  13, BLAS_VECTOR, .beta = 9, .batch = 12) \
    X(GEMV_STRIDED, 16, BLAS_VECTOR, .a_stride = 7, .b_stride = 10, .beta = 11, .batch = 15) \
    X(GROUPED,      16, BLAS_MATRICES, .groups = 14, .batch = 15) \
    X(MIXED,        17, BLAS_MATRICES, BLAS_TYPES, .beta = 13) \
    X(EX,           19, BLAS_MATRICES, BLAS_TYPES, .beta = 13, .compute = 17, .algorithm = 18) \
    X(EX_LISTED,    20, BLAS_MATRICES, BLAS_TYPES, .beta = 13, .batch = 17, .compute = 18, \
                        .algorithm = 19) \
    X(EX_STRIDED,   23, BLAS_MATRICES, .a_type = 8, .a_stride = 10, .b_type = 12, .b_stride = 14, \
                        .beta = 15, .c_type = 17, .batch = 20, .compute = 21, .algorithm = 22) \
    X(EX_GROUPED,   20, BLAS_MATRICES, BLAS_TYPES, .groups = 17, .batch = 18, .compute = 19) \
    X(LT,           16, .beta = 7)
// clang-format on

/* A line of EACH_BLAS_FUNCTION. */
struct blas_function {
    const char *symbol, *name;
    const struct blas_form *form; /* NULL unless it is a product. */
    bool is_wide;
    cudaDataType input, output;
    enum blas_compute_type compute;
};

extern const struct blas_function BLAS_FUNCTIONS[BLAS_FUNCTION_COUNT];

/* A call of one. Every argument is an integer or a pointer, and so has a word to itself. The high
 * half of an `int`'s word may hold anything. */
struct blas_call {
    const struct blas_function *function;
    struct blas_library *library;
    const uint64_t *words;
};
