/* Makes each loaded cuBLAS and cuBLASLt give thunks, in the way that binding.h describes for the
 * driver. Each library has a slot of its own, so two versions in a process never mix. */
#pragma once

#include "preload/intercept/blas/forms.h"

#include <stdatomic.h>
#include <stddef.h>

typedef int blas_attribute_getter(const void *descriptor, int attribute, void *value,
                                  size_t size_bytes, size_t *written_bytes);

/* Valid for as long as the library is loaded, as it is while a thread is inside it. */
struct blas_library {
    const void *dynamic; /* Its dynamic section, which tells it from others. */
    blas_attribute_getter *get_layout, *get_product; /* Only cuBLASLt has them. */
    atomic_bool has_read_environment, logs_calls;    /* For lt.h. */
};

/* Only inside `loaded_objects_freeze`. */
void blas_libraries_take_over_new(void);

/* Whether the system has refused a change, so that some calls may go unseen. */
bool blas_libraries_have_gaps(void);

/* The function and library of a thunk. */
struct blas_call blas_libraries_route(uint32_t thunk, const uint64_t *words);
