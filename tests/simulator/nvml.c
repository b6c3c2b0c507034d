/* A stand-in for NVIDIA's management library, which reads the simulated driver's devices.
 * Not every toolkit has nvml.h, so the types are spelled out. */
#include "support/macros.h"
#include "tests/simulator/warpsim.h"

#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_FOUND = 6 };
enum { CLOCK_MEMORY = 2 };

struct utilization {
    unsigned gpu, memory;
};

struct memory {
    unsigned long long total, free, used;
};

struct device {
    struct warpsim_device_status last;
    unsigned percent;
};

static struct device devices[256];
static _Atomic int users;

static int check(const struct device *device, const void *out) {
    return !users ? UNINITIALIZED : device && out ? SUCCESS : INVALID_ARGUMENT;
}

#define GIVE(...) (check(device, out) ?: (*out = (__VA_ARGS__), SUCCESS))

static struct warpsim_device_status status_of(const struct device *device) {
    struct warpsim_device_status status = {0};
    warpsim_device_status((int)(device - devices), &status);
    return status;
}

/* The share of the time since the last reading in which the device had work. */
static struct utilization measure(struct device *device) {
    struct warpsim_device_status now = status_of(device);
    int64_t busy_ns = MAX(now.busy_ns - device->last.busy_ns, 0);
    device->percent = (unsigned)MIN(100 * busy_ns / MAX(now.now_ns - device->last.now_ns, 1), 100);
    device->last = now;
    return (struct utilization){device->percent, device->percent / 2};
}

static struct memory memory_of(const struct device *device) {
    struct warpsim_device_status now = status_of(device);
    return (struct memory){now.total_bytes, now.total_bytes - now.used_bytes, now.used_bytes};
}

#pragma GCC visibility push(default)

int nvmlInit_v2(void) {
    users++;
    return SUCCESS;
}

int nvmlShutdown(void) {
    if (!users)
        return UNINITIALIZED;
    users--;
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct device **out) {
    static const char prefix[] = "GPU-73696d75-6c61-7465-6420-4131303020";
    if (!uuid || strlen(uuid) != strlen(prefix) + 2 || strncmp(uuid, prefix, strlen(prefix)) != 0)
        return NOT_FOUND;
    struct device *device = &devices[strtoul(uuid + strlen(prefix), NULL, 16) % COUNT_OF(devices)];
    return warpsim_device_status((int)(device - devices), &device->last) ? GIVE(device) : NOT_FOUND;
}

int nvmlDeviceGetUtilizationRates(struct device *device, struct utilization *out) {
    return GIVE(measure(device));
}

int nvmlDeviceGetMemoryInfo(struct device *device, struct memory *out) {
    return GIVE(memory_of(device));
}

int nvmlDeviceGetClockInfo(struct device *device, int clock, unsigned *out) {
    return GIVE(clock == CLOCK_MEMORY ? 1593 : 1410);
}

int nvmlDeviceGetPowerUsage(struct device *device, unsigned *out) {
    return GIVE(60000 + 3000 * device->percent);
}

int nvmlDeviceGetTemperature(struct device *device, int sensor, unsigned *out) {
    return sensor ? INVALID_ARGUMENT : GIVE(35 + device->percent / 4);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(struct device *device, unsigned long long *out) {
    const char *reasons = getenv("WARPSIM_THROTTLE");
    return GIVE(reasons ? strtoull(reasons, NULL, 0) : 0);
}

#pragma GCC visibility pop
