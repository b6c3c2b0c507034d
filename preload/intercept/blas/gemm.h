/* Reads a call of one of cuBLAS's products. It calls nothing in cuBLAS, and reads only memory that
 * cuBLAS has read by the time that it launches. */
#pragma once

#include "preload/origin/library_calls.h"

library_describer blas_gemm_describe; /* Given a struct blas_call. */
