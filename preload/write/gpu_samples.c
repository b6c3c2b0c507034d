#include "preload/write/gpu_samples.h"

#include "preload/base/clock.h"
#include "preload/base/loader.h"
#include "preload/base/lock.h"
#include "preload/base/settings.h"
#include "preload/base/worker.h"
#include "preload/cuda/devices.h"
#include "preload/queue/messages.h"
#include "preload/queue/notes.h"

#include <stdlib.h>

#define SAMPLE_EVERY_NS (500 * NS_PER_MS)

/* Not every toolkit has nvml.h. These are its documented types. Its functions return 0 on success,
 * and an error code otherwise. */
typedef struct nvml_device *nvml_device;
struct nvml_utilization {
    unsigned gpu, memory;
};
struct nvml_memory {
    unsigned long long total, free, used;
};
struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};
struct nvml_temperature {
    unsigned version;
    int sensor, celsius;
};
#define NVML_VERSION_OF(type, number) ((unsigned)sizeof(type) | (number) << 24)
enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2, NVML_TEMPERATURE_GPU = 0 };

#define EACH_NVML_CALL(X)                                                                          \
    X(Init_v2, (void))                                                                             \
    X(DeviceGetHandleByUUID, (const char *, nvml_device *))                                        \
    X(DeviceGetUtilizationRates, (nvml_device, struct nvml_utilization *))                         \
    X(DeviceGetMemoryInfo, (nvml_device, struct nvml_memory *))                                    \
    X(DeviceGetMemoryInfo_v2, (nvml_device, struct nvml_memory_v2 *))                              \
    X(DeviceGetClockInfo, (nvml_device, int, unsigned *))                                          \
    X(DeviceGetPowerUsage, (nvml_device, unsigned *))                                              \
    X(DeviceGetTemperature, (nvml_device, int, unsigned *))                                        \
    X(DeviceGetTemperatureV, (nvml_device, struct nvml_temperature *))                             \
    X(DeviceGetCurrentClocksEventReasons, (nvml_device, unsigned long long *))                     \
    X(DeviceGetCurrentClocksThrottleReasons, (nvml_device, unsigned long long *))

static struct {
#define FIELD(name, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    EACH_NVML_CALL(FIELD)
} nvml;

static struct sampled_device {
    nvml_device handle; /* NULL until NVML has been asked for it. */
    bool is_unknown_to_nvml;
    int64_t last_ns;
} devices[DEVICE_LIMIT];

static void run(void);

static _Thread_local bool is_sampler;
static int64_t started_ns; /* Set before `starting`. */
static struct worker worker = {.name = "warpline-nvml", .run = run};
static void (*exit_handler_to_add)(void);
static atomic_bool starting; /* The thread exists, and NVML may be half set up. */

static int missing(void) {
    return 1;
}

static bool load(void) {
    void *library = loader_open("libnvidia-ml.so.1");
    if (!library)
        return false;
#define FIND(name, parameters)                                                                     \
    nvml.name = loader_symbol(library, "nvml" #name);                                              \
    nvml.name = nvml.name ? nvml.name : (void *)missing;
    EACH_NVML_CALL(FIND)
    return nvml.Init_v2() == 0;
}

static void store(const void *body, struct session *session) {
    INSERT_ROW(session, gpu_sample_row, body);
}

#define READ(call, value) (nvml.call == 0 ? (int64_t)(value) : UNKNOWN)

/* Each of the next three tries the newer call first. The older one for memory counts what the
 * driver reserves as used, and the other two are deprecated. */
static int64_t read_used_bytes(nvml_device handle) {
    struct nvml_memory_v2 memory = {.version = NVML_VERSION_OF(memory, 2)};
    struct nvml_memory older;
    if (nvml.DeviceGetMemoryInfo_v2(handle, &memory) == 0)
        return (int64_t)memory.used;
    return READ(DeviceGetMemoryInfo(handle, &older), older.used);
}

static int64_t read_celsius(nvml_device handle) {
    struct nvml_temperature reading = {NVML_VERSION_OF(reading, 1), NVML_TEMPERATURE_GPU, 0};
    unsigned older;
    if (nvml.DeviceGetTemperatureV(handle, &reading) == 0)
        return reading.celsius;
    return READ(DeviceGetTemperature(handle, NVML_TEMPERATURE_GPU, &older), older);
}

static int64_t read_throttle_reasons(nvml_device handle) {
    unsigned long long reasons;
    if (nvml.DeviceGetCurrentClocksEventReasons(handle, &reasons) == 0)
        return (int64_t)reasons;
    return READ(DeviceGetCurrentClocksThrottleReasons(handle, &reasons), reasons);
}

static void take_sample(int device, struct sampled_device *sampled) {
    nvml_device handle = sampled->handle;
    struct nvml_utilization busy;
    unsigned sm_mhz, memory_mhz, power_mw;
    bool has_busy = nvml.DeviceGetUtilizationRates(handle, &busy) == 0;
    int64_t now_ns = clock_now_ns();
    struct gpu_sample_row sample =
        ROW(gpu_sample_row, .device = device, .start_ns = sampled->last_ns, .end_ns = now_ns);
    if (has_busy) {
        sample.utilization = busy.gpu;
        sample.memory_utilization = busy.memory;
    }
    sample.memory_used_bytes = read_used_bytes(handle);
    sample.sm_clock_mhz = READ(DeviceGetClockInfo(handle, NVML_CLOCK_SM, &sm_mhz), sm_mhz);
    sample.memory_clock_mhz =
        READ(DeviceGetClockInfo(handle, NVML_CLOCK_MEMORY, &memory_mhz), memory_mhz);
    sample.power_mw = READ(DeviceGetPowerUsage(handle, &power_mw), power_mw);
    sample.temperature_c = read_celsius(handle);
    sample.throttle_reasons = read_throttle_reasons(handle);
    sampled->last_ns = now_ns;
    messages_send(store, &sample, sizeof sample);
}

static void sample_all(void) {
    for (int device = 0; device < DEVICE_LIMIT; device++) {
        struct sampled_device *sampled = &devices[device];
        const struct used_device *used = devices_find(device);
        if (!used || sampled->is_unknown_to_nvml)
            continue;
        if (!sampled->handle) {
            sampled->last_ns = used->first_use_ns;
            sampled->is_unknown_to_nvml =
                nvml.DeviceGetHandleByUUID(used->uuid, &sampled->handle) != 0;
        }
        if (sampled->is_unknown_to_nvml)
            notes_post("samples", "Device %d has no samples: NVML does not know it.", device);
        else
            take_sample(device, sampled);
    }
}

static void run(void) {
    is_sampler = true;
    bool loaded = load();
    lock_acquire(); /* Keeps a fork out, even one that has stopped waiting for us. */
    atexit(exit_handler_to_add);
    lock_release();
    starting = false;
    if (!loaded) {
        notes_post("samples", "GPU utilisation, clocks and power were not sampled: NVML "
                              "(libnvidia-ml.so.1) did not load.");
        return;
    }
    for (bool going = true; going;) {
        going = worker_sleep(&worker, SAMPLE_EVERY_NS);
        sample_all();
    }
}

void gpu_samples_start(void (*exit_handler)(void)) {
    exit_handler_to_add = exit_handler;
    started_ns = clock_now_ns();
    starting = true;
    if (!worker_start(&worker))
        starting = false;
}

static void await_start(int64_t from_ns) {
    int64_t deadline_ns = from_ns + settings_get()->exit_wait_ns;
    while (starting && clock_sleep_briefly(deadline_ns))
        ;
}

void gpu_samples_await_start(void) {
    if (starting)
        await_start(clock_now_ns());
}

void gpu_samples_before_fork(void) {
    /* The fork may be NVML's own. */
    if (starting && !is_sampler)
        await_start(started_ns);
}

void gpu_samples_stop(void) {
    gpu_samples_await_start();
    worker_stop(&worker, SAMPLE_EVERY_NS);
}
