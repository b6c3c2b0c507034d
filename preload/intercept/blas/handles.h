/* The modes that the program has set on its cuBLAS handles. They are noted as they are set, since
 * asking cuBLAS would show in its log. Any thread, with no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros for a new handle. */
struct blas_modes {
    uint8_t math; /* The low four bits of a cublasMath_t. */
    bool has_device_scalars;
};

void blas_handles_set_math(uint64_t handle, int mode);
void blas_handles_set_pointers(uint64_t handle, bool has_device_scalars);
void blas_handles_forget(uint64_t handle);

/* False if they are not known, and may be any. */
bool blas_handles_get(uint64_t handle, struct blas_modes *modes);
