/* Follows device and pinned memory from allocation to release, in every mode and whether or not the
 * gate is open, so that live and peak bytes are always exact. On the program's threads. */
#pragma once

#include "preload/call/call.h"

enum allocation_kind {
    ALLOCATION_DEVICE,
    ALLOCATION_PITCHED,
    ALLOCATION_MANAGED,
    ALLOCATION_POOL,
    ALLOCATION_PHYSICAL,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED,
};

enum pool_outcome { POOL_UNWATCHED, POOL_GREW, POOL_HIT };

struct live_allocation;

/* In the calling thread's context. */
void allocations_add(struct driver_call *call, enum allocation_kind kind, uint64_t address,
                     size_t size);
void allocations_add_from_pool(struct driver_call *call, int device, uint64_t address, size_t size,
                               enum pool_outcome outcome);

/* Physical memory lives until its handle is released and it is no longer mapped. */
void allocations_create(struct driver_call *call, uint64_t handle, size_t size,
                        const CUmemLocation *location);
void allocations_map(uint64_t handle, uint64_t address, size_t size);
void allocations_retain(uint64_t handle, uint64_t address);
void allocations_unmap(uint64_t address, size_t size);

/* Before a call that frees, since another thread may be given the same address as soon as it
 * returns. Each gives NULL for memory whose allocation we never saw. */
struct live_allocation *allocations_detach(uint64_t address);
struct live_allocation *allocations_detach_handle(uint64_t handle);

/* After that call: records the release, or if it failed undoes the detaching. Accepts NULL. */
void allocations_finish_free(struct live_allocation *allocation, bool freed);

/* Records the release of all that the end of the context has freed. */
void allocations_free_context(CUcontext context);
