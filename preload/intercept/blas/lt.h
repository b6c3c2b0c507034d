/* Reads a call of cublasLtMatmul, by asking the same library about its descriptors.
 *
 * That happens only once the call has launched something, so the descriptors are sound. A library
 * that logs every call would log ours too, so it is asked nothing. */
#pragma once

#include "preload/intercept/blas/libraries.h"
#include "preload/origin/library_calls.h"

bool blas_lt_describe(const struct blas_call *call, struct library_signature *signature);

/* Before the program sets the log's level or mask. Any thread. */
void blas_lt_note_log_level(struct blas_library *library, int level);
void blas_lt_note_log_mask(struct blas_library *library, int mask);
