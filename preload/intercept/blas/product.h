/* Turns a matrix product into a library call's signature: its type, FLOPs and least traffic. */
#pragma once

#include "preload/intercept/blas/forms.h"
#include "preload/origin/library_calls.h"

/* `batch` times, an m x k matrix A by a k x n matrix B. */
struct blas_product {
    int64_t m, n, k, batch;
    cudaDataType a_type, b_type, output_type;
    bool shares_a, shares_b; /* The whole batch has the same matrix. */
    bool adds_c;             /* Beta is known not to be zero. */
    bool is_gauss;           /* A complex product takes three real ones, and not four. */
    int compute;             /* enum blas_compute_type, or UNKNOWN_COMPUTE. */
};

enum { UNKNOWN_COMPUTE = -1 };

/* Fills in everything but the names. What is not known, or would overflow, stays unknown. */
void blas_product_describe(const struct blas_product *product, struct library_signature *signature);

/* Whether a scalar in host memory, or its real part, is other than zero. False for NULL. */
bool blas_scalar_is_set(uint64_t address, cudaDataType type);
