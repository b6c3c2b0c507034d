/* Tells whether a stream-ordered allocation made its pool grow. On the calling thread. */
#pragma once

#include "preload/call/call.h"

struct pool_request {
    CUmemoryPool pool; /* NULL if it cannot be watched. */
    cuuint64_t reserved_bytes;
    CUstream stream;
};

/* Before the call. A NULL `pool` is the current one of the stream's device. */
struct pool_request pools_before_allocation(struct driver_call *call, CUmemoryPool pool,
                                            CUstream stream);

/* After it has succeeded. In a capture, nothing was allocated. */
void pools_after_allocation(struct driver_call *call, const struct pool_request *request,
                            CUdeviceptr address, size_t size);
