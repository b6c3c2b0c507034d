/* Describes each device that the program uses, and only those, in the session. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { DEVICE_LIMIT = 64, DEVICE_UUID_SIZE = sizeof "GPU-00000000-0000-0000-0000-000000000000" };

/* On a program's thread. Does nothing after the first time. */
void devices_describe(int device);

/* The rest is for any thread, and knows only the devices that have been described. */

struct used_device {
    char uuid[DEVICE_UUID_SIZE]; /* As NVML writes it, or empty. */
    int64_t first_use_ns;
};

/* NULL if the program has not used the device. */
const struct used_device *devices_find(int device);
bool devices_any_used(void);

/* Whether its launches can have clusters of blocks. */
bool devices_has_clusters(int device);

extern atomic_bool devices_only_one; /* For the next. */

/* Whether the process can see just one device. */
static inline bool devices_is_only_one(void) {
    return devices_only_one;
}
