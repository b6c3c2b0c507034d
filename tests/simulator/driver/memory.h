/* The unified address space. Device memory is a range of addresses with nothing behind it; pinned
 * and managed memory are real. */
#pragma once

#include "tests/simulator/driver/context.h"

enum memory_kind { PAGEABLE, PINNED, MANAGED, DEVICE, ARRAY_MEMORY };

struct allocation {
    CUdeviceptr address;
    size_t size;
    enum memory_kind kind;
    CUdevice device;
    const struct context *context; /* NULL if it outlives contexts. */
    struct pool *pool;
    bool is_borrowed; /* A registered range of the program's memory. */
};

/* The allocation that holds `address`, or NULL. Valid until the next is added or removed. */
const struct allocation *memory_find(CUdeviceptr address);

/* Gives the allocation an address, unless it has one, and logs it. */
CUresult memory_add(const struct call *call, struct allocation allocation, CUdeviceptr *out);
void memory_remove(const struct call *call, const struct allocation *allocation);

/* Counts device memory, which takes the time of an allocation. */
CUresult memory_take(struct call *call, CUdevice device, size_t size);

void memory_drop_context(const struct context *context);

/* The size of one element of a CUarray, and its device. */
CUresult memory_find_array(const struct call *call, CUarray handle, size_t *element_bytes,
                           CUdevice *device);
