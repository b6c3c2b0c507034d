/* Works out a copy's direction, the kind of memory on each side, and whether the call blocks. On
 * the calling thread, after the driver has accepted the call. */
#pragma once

#include "preload/call/operation.h"

struct copy_side {
    CUmemorytype type; /* As the call gave it. */
    CUdeviceptr address;
};

/* Adds a copy to an operation. A batch is one operation: its direction is "mixed" if its copies
 * differ in that, and likewise its kinds of memory are unknown. */
void transfer_add_copy(struct operation_call *operation, struct copy_side source,
                       struct copy_side target, size_t size);

/* The same, for a copy whose bytes need not lie in one run from each side's address. */
void transfer_add_box(struct operation_call *operation, struct copy_side source,
                      struct copy_side target, size_t size);

void transfer_set_memset(struct operation_call *operation, CUdeviceptr target, size_t size);

/* In bytes. */
size_t transfer_element_size(CUarray array);
