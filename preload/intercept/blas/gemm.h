/* Reads a call of one of cuBLAS's products. It calls nothing in cuBLAS, and reads only memory that
 * cuBLAS has read by the time that it launches. */
#pragma once

#include "preload/intercept/blas/forms.h"
#include "preload/origin/library_calls.h"

bool blas_gemm_describe(const struct blas_call *call, struct library_signature *signature);
