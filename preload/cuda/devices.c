#include "preload/cuda/devices.h"

#include "preload/base/clock.h"
#include "preload/base/driver.h"
#include "preload/base/hot.h"
#include "preload/queue/messages.h"
#include "preload/queue/notes.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct device_message {
    int ordinal;
    char name[256], uuid[DEVICE_UUID_SIZE];
    struct device_limits limits;
};

static atomic_bool described[DEVICE_LIMIT], has_clusters[DEVICE_LIMIT], any_used;
HOT_DATA atomic_bool devices_only_one;
static struct used_device used[DEVICE_LIMIT];
static atomic_bool is_used[DEVICE_LIMIT]; /* Set once its entry of `used` is filled in. */

static int64_t attribute(int device, CUdevice_attribute which) {
    int value = 0;
    return driver->device_get_attribute(&value, which, device) == CUDA_SUCCESS ? value : UNKNOWN;
}

static struct device_limits read_limits(int device) {
#define READ(name) attribute(device, CU_DEVICE_ATTRIBUTE_##name)
    int64_t memory_khz = READ(MEMORY_CLOCK_RATE), bus_bits = READ(GLOBAL_MEMORY_BUS_WIDTH);
    size_t memory_bytes = 0;
    return (struct device_limits){
        .compute_major = READ(COMPUTE_CAPABILITY_MAJOR),
        .compute_minor = READ(COMPUTE_CAPABILITY_MINOR),
        .multiprocessors = READ(MULTIPROCESSOR_COUNT),
        .warp_size = READ(WARP_SIZE),
        .max_threads_per_block = READ(MAX_THREADS_PER_BLOCK),
        .max_threads_per_multiprocessor = READ(MAX_THREADS_PER_MULTIPROCESSOR),
        .registers_per_block = READ(MAX_REGISTERS_PER_BLOCK),
        .registers_per_multiprocessor = READ(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .shared_bytes_per_block = READ(MAX_SHARED_MEMORY_PER_BLOCK),
        .shared_bytes_per_block_optin = READ(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .shared_bytes_per_multiprocessor = READ(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .reserved_shared_bytes_per_block = READ(RESERVED_SHARED_MEMORY_PER_BLOCK),
        .memory_bytes = driver->device_total_memory(&memory_bytes, device) == CUDA_SUCCESS
                            ? (int64_t)memory_bytes
                            : UNKNOWN,
        .l2_bytes = READ(L2_CACHE_SIZE),
        .clock_khz = READ(CLOCK_RATE),
        /* Two transfers in each cycle. */
        .memory_bytes_per_second =
            memory_khz > 0 && bus_bits > 0 ? 2 * memory_khz * 1000 * bus_bits / 8 : UNKNOWN,
    };
}

/* In the form that NVML and nvidia-smi use. */
static void read_uuid(int device, char *text) {
    CUuuid uuid;
    if (driver->device_get_uuid(&uuid, device) != CUDA_SUCCESS)
        return;
    text += sprintf(text, "GPU");
    for (int i = 0; i < (int)sizeof uuid.bytes; i++)
        text += sprintf(text, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
                        (unsigned char)uuid.bytes[i]);
}

static void store(const void *body, struct session *session) {
    const struct device_message *device = body;
    store_device(session, device->ordinal, *device->name ? device->name : NULL,
                 *device->uuid ? device->uuid : NULL, &device->limits);
}

/* Racing threads each post the description, so that none can post an operation ahead of it. */
void devices_describe(int device) {
    static atomic_bool noted;
    if (device >= DEVICE_LIMIT && !atomic_exchange(&noted, true))
        notes_post("coverage",
                   "Devices beyond the first %d are not described or sampled, and their memory is "
                   "not followed.",
                   DEVICE_LIMIT);
    if (device < 0 || device >= DEVICE_LIMIT || described[device])
        return;
    int count = 0;
    devices_only_one = driver->device_get_count(&count) == CUDA_SUCCESS && count == 1;
    struct device_message body = {.ordinal = device, .limits = read_limits(device)};
    has_clusters[device] = body.limits.compute_major >= 9;
    driver->device_get_name(body.name, sizeof body.name - 1, device);
    read_uuid(device, body.uuid);
    if (!messages_send(store, &body, sizeof body) || atomic_exchange(&described[device], true))
        return;
    memcpy(used[device].uuid, body.uuid, sizeof body.uuid);
    used[device].first_use_ns = clock_now_ns();
    is_used[device] = true;
    any_used = true;
}

const struct used_device *devices_find(int device) {
    return is_used[device] ? &used[device] : NULL;
}

bool devices_any_used(void) {
    return any_used;
}

bool devices_has_clusters(int device) {
    return device >= 0 && device < DEVICE_LIMIT && has_clusters[device];
}
