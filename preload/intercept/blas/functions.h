/* The functions of cuBLAS and cuBLASLt that get thunks. The assembly includes this too.
 *
 * X(symbol, name, form, is_wide, input, output, compute): `form` says where the arguments are (see
 * forms.h), `is_wide` that sizes have 64 bits, and the rest are the types that the name implies. */
#pragma once

// clang-format off
#define BLAS_PAIR(X, name, v2, form, ...) \
    X(cublas##name##v2, cublas##name, form, 0, __VA_ARGS__) \
    X(cublas##name##v2##_64, cublas##name##_64, form, 1, __VA_ARGS__)

#define BLAS_BATCHES(X, name, form, ...) \
    BLAS_PAIR(X, name##Batched, , form##_LISTED, __VA_ARGS__) \
    BLAS_PAIR(X, name##StridedBatched, , form##_STRIDED, __VA_ARGS__)

#define BLAS_FAMILY(X, name, v2, form, ...) \
    BLAS_PAIR(X, name, v2, form, __VA_ARGS__) BLAS_BATCHES(X, name, form, __VA_ARGS__)

#define BLAS_PRECISION(X, letter, type, compute) \
    BLAS_FAMILY(X, letter##gemm, _v2, GEMM, type, type, compute) \
    BLAS_FAMILY(X, letter##gemv, _v2, GEMV, type, type, compute)

#define BLAS_UNTYPED(X, symbol, form) X(symbol, symbol, form, 0, R_32F, R_32F, 32F)

#define EACH_BLAS_FUNCTION(X) \
    BLAS_PRECISION(X, S, R_32F, 32F) \
    BLAS_PRECISION(X, D, R_64F, 64F) \
    BLAS_PRECISION(X, C, C_32F, 32F) \
    BLAS_PRECISION(X, Z, C_64F, 64F) \
    BLAS_FAMILY(X,  Hgemm, ,               GEMM,       R_16F,  R_16F,  16F) \
    BLAS_FAMILY(X,  Cgemm3m, ,             GEMM,       C_32F,  C_32F,  32F) \
    BLAS_PAIR(X,    Zgemm3m, ,             GEMM,       C_64F,  C_64F,  64F) \
    BLAS_BATCHES(X, HSHgemv,               GEMV,       R_16F,  R_16F,  32F) \
    BLAS_BATCHES(X, HSSgemv,               GEMV,       R_16F,  R_32F,  32F) \
    BLAS_BATCHES(X, TSTgemv,               GEMV,       R_16BF, R_16BF, 32F) \
    BLAS_BATCHES(X, TSSgemv,               GEMV,       R_16BF, R_32F,  32F) \
    BLAS_PAIR(X,    SgemmGroupedBatched, , GROUPED,    R_32F,  R_32F,  32F) \
    BLAS_PAIR(X,    DgemmGroupedBatched, , GROUPED,    R_64F,  R_64F,  64F) \
    BLAS_PAIR(X,    SgemmEx, ,             MIXED,      R_32F,  R_32F,  32F) \
    BLAS_PAIR(X,    CgemmEx, ,             MIXED,      C_32F,  C_32F,  32F) \
    BLAS_PAIR(X,    Cgemm3mEx, ,           MIXED,      C_32F,  C_32F,  32F) \
    BLAS_PAIR(X,    GemmEx, ,              EX,         R_32F,  R_32F,  32F) \
    BLAS_PAIR(X,    GemmBatchedEx, ,       EX_LISTED,  R_32F,  R_32F,  32F) \
    BLAS_PAIR(X,    GemmStridedBatchedEx, , EX_STRIDED, R_32F, R_32F,  32F) \
    BLAS_PAIR(X,    GemmGroupedBatchedEx, , EX_GROUPED, R_32F, R_32F,  32F) \
    BLAS_UNTYPED(X, cublasLtMatmul,          LT) \
    BLAS_UNTYPED(X, cublasSetMathMode,       SET_MATH_MODE) \
    BLAS_UNTYPED(X, cublasSetPointerMode_v2, SET_POINTER_MODE) \
    BLAS_UNTYPED(X, cublasDestroy_v2,        DESTROY) \
    BLAS_UNTYPED(X, cublasLtLoggerSetLevel,  SET_LOG_LEVEL) \
    BLAS_UNTYPED(X, cublasLtLoggerSetMask,   SET_LOG_MASK)

#define BLAS_PLUS_ONE(...) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum
#define BLAS_FUNCTION_COUNT (0 EACH_BLAS_FUNCTION(BLAS_PLUS_ONE))
// clang-format on
