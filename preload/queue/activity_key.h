/* What the repetitions of a call have in common, such as a kernel with its launch shape and device.
 *
 * Calls are counted by this key, and cuda/activities.h turns it into a row of `activities`. Keys
 * are compared and hashed as bytes, so zero one before filling it in. */
#pragma once

#include <stdint.h>

struct launch_dimensions {
    uint32_t grid[3], block[3], shared_bytes;
    uint16_t cluster[3], resident_clusters; /* See cuda/clusters.h. */
};

/* An initializer, from any of the driver's launch structures. */
#define DIMENSIONS_OF(launch)                                                                      \
    {                                                                                              \
        .grid = {(launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ},                      \
        .block = {(launch)->blockDimX, (launch)->blockDimY, (launch)->blockDimZ},                  \
        .shared_bytes = (launch)->sharedMemBytes                                                   \
    }

struct activity_key {
    const struct kernel_info *kernel; /* NULL if unknown, and for other operations. */
    struct launch_dimensions shape;   /* All zero if unknown. */
    uint32_t graph_id;
    int32_t result; /* Only for a host call. */
    uint16_t entry; /* An index into ENTRY_POINTS. */
    int16_t device; /* -1 if unknown. */
    char from, to;  /* The letters of a copy's direction: H, D, A or P; M for mixed; or 0. */
    uint8_t source_memory, target_memory; /* enum memory_kind */
    uint32_t is_host_call; /* The key counts calls to the entry point, and not its operations. */
};

_Static_assert(sizeof(struct activity_key) == 64, "padding would make equal keys differ");
