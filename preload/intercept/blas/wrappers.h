/* A wrapper for each form of cuBLAS's functions. It passes every argument on as it came, returns
 * what cuBLAS did, and leaves `errno` alone. */
#pragma once

#include "preload/intercept/blas/forms.h"

// clang-format off
#define WORDS_12(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11)
#define WORDS_13(X) WORDS_12(X), X(12)
#define WORDS_14(X) WORDS_13(X), X(13)
#define WORDS_15(X) WORDS_14(X), X(14)
#define WORDS_16(X) WORDS_15(X), X(15)
#define WORDS_17(X) WORDS_16(X), X(16)
#define WORDS_18(X) WORDS_17(X), X(17)
#define WORDS_19(X) WORDS_18(X), X(18)
#define WORDS_20(X) WORDS_19(X), X(19)
#define WORDS_23(X) WORDS_20(X), X(20), X(21), X(22)
// clang-format on

#define WORD_PARAMETER(position) uint64_t word_##position

#define DECLARE_BLAS_WRAPPER(form, count, ...) int wrap_blas_##form(WORDS_##count(WORD_PARAMETER));
EACH_BLAS_FORM(DECLARE_BLAS_WRAPPER)

int wrap_blas_SET_MATH_MODE(uint64_t handle, int mode);
int wrap_blas_SET_POINTER_MODE(uint64_t handle, int mode);
int wrap_blas_DESTROY(uint64_t handle);
int wrap_blas_SET_LOG_LEVEL(int level);
int wrap_blas_SET_LOG_MASK(int mask);
